#include "features/stacks/findings.hpp"

#include <set>

#include "features/stacks/known_frames.hpp"
#include "features/stacks/pauses.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

// Short stalls are measured by samples alone, and less time than this is too few of them.
constexpr double min_short_stalls_s = 0.5;
constexpr double min_stall_share = 0.02;
// Creating a CUDA context, or loading a library's kernels, takes less than this.
constexpr double usual_set_up_s = 1;
constexpr double min_unplaced_share = 0.15;
constexpr double min_unplaced_s = 0.5;
// With samples of less of the loop than this, the rest is left to the sensors' findings.
constexpr double min_sampled_share = 0.7;

bool is_worth_a_finding(const evidence::stall& stall, double loop_s) {
    return stall.seconds >= std::max(stall.pauses ? to_seconds(shortest_pause) : min_short_stalls_s,
                                     min_stall_share * loop_s);
}

constexpr double min_share_of_named_call = 0.85;

bool is_same_stall(const evidence::stall& stall, const idle_line& line) {
    if (stall.why != (line.cause ? find_cause(*line.cause) : std::nullopt)) return false;
    if (stall.why == cause::loading || stall.why == cause::importing) return true;
    if (stall.via == known_via::garbage_collector || stall.via == known_via::gil)
        return stall.via == line.via;
    // A line may call several functions, and a function that the loop calls may have several lines.
    const bool is_same_line = stall.place.line == line.line;
    const bool is_helper = stall.why == cause::computing && line.function != "<module>" &&
                           line.function != "main" && stall.function == line.function;
    return stall.place.file == line.file &&
           (stall.why == cause::computing ? is_same_line || is_helper
                                          : is_same_line && stall.via == line.via.value_or(""));
}

evidence::stall stall_at(const idle_line& line) {
    evidence::stall stall{.place = {line.file, line.line},
                          .function = line.function,
                          .why = line.cause ? find_cause(*line.cause) : std::nullopt,
                          .via = line.via.value_or(""),
                          .is_blocked = line.is_blocked,
                          .pauses = line.pauses};
    if (!line.workers.empty()) {
        const worker_line& most = line.workers.front();
        stall.workers = {
            {most.file, most.line}, most.via.value_or(most.cause.value_or("")), most.share};
    }
    return stall;
}

// The stacks explain only the time in which all of a thread's GPUs were idle, which is all the idle
// time only for those that were about as busy as the busiest.
std::vector<int> busiest_of(const summary& run, std::vector<int> indices) {
    constexpr double tolerance = 0.05;
    std::map<int, double> util;
    for (const gpu_summary& gpu : run.gpus)
        util[gpu.index] = std::max(util[gpu.index], gpu.mean(metric::util).value_or(0));
    double most = 0;
    for (const int index : indices) most = std::max(most, util[index]);
    std::erase_if(indices, [&](int index) { return util[index] < most - tolerance; });
    return indices;
}

std::vector<int> sorted_unique(const std::vector<int>& indices) {
    const std::set<int> all(indices.begin(), indices.end());
    return {all.begin(), all.end()};
}

finding finding_on_its_gpus(evidence::stall stall, const std::vector<fed_gpus>& all,
                            const evidence::loop_time& loop) {
    std::set<std::optional<int>> ranks;
    for (const fed_gpus& fed : all) {
        if (std::ranges::none_of(fed.lines,
                                 [&](const auto& line) { return is_same_stall(stall, line); }))
            continue;
        stall.gpus.insert(stall.gpus.end(), fed.indices.begin(), fed.indices.end());
        ranks.insert(fed.rank);
    }
    stall.gpus = sorted_unique(stall.gpus);
    finding found = finding_of(stall, loop);
    if (ranks.size() == 1) found.rank = *ranks.begin();
    return found;
}

}  // namespace

std::vector<evidence::stall> stalls_in(const std::vector<idle_line>& lines) {
    std::vector<evidence::stall> stalls;
    for (const idle_line& line : lines) {
        auto same = std::ranges::find_if(
            stalls, [&](const auto& each) { return is_same_stall(each, line); });
        if (same == stalls.end()) same = stalls.insert(same, stall_at(line));
        if (same->place != source_location{line.file, line.line}) ++same->other_lines;
        same->seconds += line.time_s;
        same->autotuning_s += line.autotuning_s;
        same->is_lower_bound = same->is_lower_bound || line.is_lower_bound;
        add_known(same->joules, line.energy_j);
    }
    // A line that computes in several functions is not named for one of them.
    for (evidence::stall& stall : stalls) {
        double in_via_s = 0;
        for (const idle_line& line : lines) {
            if (is_same_stall(stall, line) && line.via == stall.via) in_via_s += line.time_s;
        }
        stall.is_partly_in_via = stall.why == cause::computing && !stall.via.empty() &&
                                 in_via_s < min_share_of_named_call * stall.seconds;
    }
    std::ranges::stable_sort(stalls, std::greater{}, &evidence::stall::seconds);
    return stalls;
}

void withdraw_unlisted_stalls(summary& run) {
    std::erase_if(run.judged.findings, [&](const finding& found) {
        return found.id == finding_id::host_bound &&
               std::ranges::none_of(run.idle_by_line, [&](const idle_line& line) {
                   return found.location == source_location{line.file, line.line} &&
                          found.via == line.via;
               });
    });
}

void add_line_findings(summary& run, const std::vector<fed_gpus>& all, bool has_energy) {
    const evidence::loop_time loop = run.loop_time();
    const double loop_s = loop.seconds;
    const bool includes_startup = !run.steady && !run.restriction;
    for (evidence::stall& stall : stalls_in(average_lines(all, has_energy))) {
        if (!is_worth_a_finding(stall, loop_s)) continue;
        const bool may_be_set_up =
            stall.why == cause::importing ||
            (stall.why == cause::computing && stall.seconds < usual_set_up_s);
        if (includes_startup && may_be_set_up) continue;
        run.judged.add(finding_on_its_gpus(std::move(stall), all, loop));
    }

    if (includes_startup && run.judged.findings.empty()) return;
    evidence::unplaced_stalls rest;
    for (const fed_gpus& fed : all) {
        if (fed.seen_s < min_sampled_share * loop_s) continue;
        for (const int index : busiest_of(run, fed.indices))
            run.gpus_with_explained_idling.push_back(index);
        if (includes_startup) continue;
        double unplaced_s = fed.idle_s;
        for (const evidence::stall& stall : stalls_in(fed.lines)) {
            if (is_worth_a_finding(stall, loop_s)) unplaced_s -= stall.seconds;
        }
        if (unplaced_s < std::max(min_unplaced_s, min_unplaced_share * loop_s)) continue;
        rest.gpus.insert(rest.gpus.end(), fed.indices.begin(), fed.indices.end());
        rest.seconds += unplaced_s * static_cast<double>(fed.indices.size());
        rest.launching_s += fed.launching_s * static_cast<double>(fed.indices.size());
    }
    if (rest.gpus.empty()) return;
    rest.seconds /= static_cast<double>(rest.gpus.size());
    rest.launching_s /= static_cast<double>(rest.gpus.size());
    rest.gpus = sorted_unique(rest.gpus);
    rest.is_remainder = run.judged.has(finding_id::host_bound);
    run.judged.add(finding_of(rest, loop));
}

}  // namespace gpumon
