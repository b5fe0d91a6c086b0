#include "features/ranks/outcome.hpp"

#include <algorithm>

#include "base/text/format.hpp"

namespace gpumon {

void settle_outcome(job_summary& job) {
    summary& whole = job.whole;
    const auto ranks = last_tries(job.ranks);
    const auto any = [&](std::optional<bool> complete) {
        return std::any_of(ranks.begin(), ranks.end(),
                           [&](const rank_summary* each) { return each->complete == complete; });
    };
    // A running job's recordings are each under a second behind.
    const auto broke_off = [&](const rank_summary* each) {
        return each->complete == false &&
               each->end() + std::chrono::milliseconds{1500} < whole.elapsed;
    };
    auto failed = ranks;
    std::erase_if(failed,
                  [&](const rank_summary* each) { return !each->failed() && !broke_off(each); });
    // The first rank to fail is usually why the others did.
    std::stable_sort(
        failed.begin(), failed.end(),
        [](const rank_summary* a, const rank_summary* b) { return a->end() < b->end(); });
    const rank_summary& telling = failed.empty() ? *ranks.at(0) : *failed[0];
    whole.command = telling.command;
    whole.complete = any(false)          ? std::optional(false)
                     : any(std::nullopt) ? std::nullopt
                                         : std::optional(true);
    whole.energy_partial = whole.energy_partial || !job.missing_ranks.empty() ||
                           std::any_of(ranks.begin(), ranks.end(), broke_off);
    if (failed.empty() && (whole.complete != true || !job.missing_ranks.empty())) return;
    whole.exit_code = telling.exit_code;
    whole.signal = telling.signal;
    whole.timed_out = telling.timed_out;
    if (failed.empty()) return;
    whole.judged.add(
        {.id = "rank_failed",
         .text = formatted("{} of {} ranks failed, and the first was {}, {}at {:.1f} s: {}.",
                           failed.size(), ranks.size(), telling.name(),
                           broke_off(&telling) ? "whose recording breaks off " : "",
                           to_seconds(telling.end()),
                           broke_off(&telling) ? "its node died, or all its processes were killed"
                                               : "report on " + telling.file + " alone for why"),
         .cost = 4});
}

}  // namespace gpumon
