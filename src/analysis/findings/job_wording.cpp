// The words and the priority of the findings that only merged recordings have.
#include <algorithm>
#include <cmath>

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"

namespace gpumon {
namespace {

constexpr double straggler_priority = 2;  // one straggler holds up every GPU
constexpr double failure_priority = 4;

}  // namespace

finding finding_of(const evidence::straggler& seen) {
    using sign = evidence::straggler::sign;
    const double excess = seen.value - seen.usual;
    const auto made = [&](const std::string& measure, double loss, std::string text) {
        return finding{.id = finding_id::straggler,
                       .text = std::move(text),
                       .evidence = {{measure, seen.value}, {"usual_" + measure, seen.usual}},
                       .priority = straggler_priority + std::min(loss, 1.0)};
    };
    switch (seen.kind) {
        case sign::low_clock:
            return made("sm_clock", -excess / seen.usual,
                        formatted("{} ran at {:.0f} MHz, and the others at {:.0f}: ranks that "
                                  "exchange data keep its pace; leave that node out, or have it "
                                  "checked.",
                                  seen.who, seen.value, seen.usual));
        case sign::most_active:
            return made(
                "load", excess,
                formatted("{} was {} active, and the others {}: they may be waiting for it; "
                          "spread the work more evenly.",
                          seen.who, share_text(seen.value), share_text(seen.usual)));
        case sign::least_active:
            return made("load", -excess / 2,
                        formatted("{} was only {} active, and the others {}: it has less to do, or "
                                  "its host holds it up; report on its recording alone.",
                                  seen.who, share_text(seen.value), share_text(seen.usual)));
        case sign::last_to_end: break;
    }
    return made("end_s", excess / seen.value,
                formatted("The last to end was {}, {} after the others, whose GPUs stayed "
                          "allocated: spread the work more evenly.",
                          seen.who, duration_text(excess)));
}

finding finding_of(const evidence::rank_failed& seen) {
    const std::string details =
        formatted("{}, {}at {:.1f} s: {}.", seen.who,
                  seen.breaks_off ? "whose recording breaks off " : "", seen.t_s,
                  seen.breaks_off ? "its node died, or all its processes were killed"
                                  : "report on " + seen.file + " alone for why");
    finding found{.id = finding_id::rank_failed,
                  .text = formatted("{} of {} ranks failed, and the first was {}",
                                    seen.failed_count, seen.rank_count, details),
                  .priority = failure_priority};
    if (seen.rank_count == 1) found.shown_text = "The only recorded rank failed. It was " + details;
    return found;
}

finding finding_of_job(finding worst, const std::string& rank, std::size_t gpu_count,
                       std::size_t job_gpu_count) {
    const auto count = static_cast<double>(gpu_count);
    if (job_gpu_count == 1) worst.shown_text = formatted("In {}: {}", rank, worst.text);
    worst.text =
        formatted("On {} of {} GPUs; worst in {}: {}", gpu_count, job_gpu_count, rank, worst.text);
    worst.evidence.emplace_back("gpu_count", count);
    // The root lets a few GPUs count for more than their share, as the others may wait for them.
    worst.priority *= std::sqrt(count / std::max(static_cast<double>(job_gpu_count), 1.0));
    return worst;
}

}  // namespace gpumon
