#include "features/steady/find_loop.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;
using load_slots = std::span<const load_timeline::slot>;

constexpr nanos shortest_loop = 500ms;
// Creating a CUDA context and loading a model make the GPU busy for less than this.
constexpr double min_work_s = 0.1;
// A loop's first step is slow, because it loads kernels and fills the memory pool.
constexpr nanos longest_first_step = 1s;
constexpr nanos shortest_recurring_pause = 500ms;

// The mean load from the first few percent of the work to the last few, so that blips during
// start-up do not dilute it.
double typical_load(load_slots slots, double total_work_s) {
    constexpr double outer_share = 0.03;
    gpu_load inner;
    double done_s = 0;
    for (const auto& each : slots) {
        if (done_s < (1 - outer_share) * total_work_s &&
            done_s + each.value.work_s > outer_share * total_work_s)
            inner.merge(each.value);
        done_s += each.value.work_s;
    }
    return inner.work_share();
}

// The run of slots with the highest score (Kadane's algorithm), where work counts for it and
// pausing against it. A pause is thus part of the loop if the work beyond it is at least half of
// what is typical for that much time. Light work counts a little, so a light phase is never cut
// off.
load_slots best_run(load_slots slots, double typical) {
    const double working_from = std::min(pausing_below, 0.4 * typical);
    load_slots best;
    double best_score = 0;
    double score = 0;
    for (std::size_t first = 0, i = 0; i < slots.size(); ++i) {
        const gpu_load& load = slots[i].value;
        score += load.work_share() >= working_from ? load.work_s
                                                   : load.work_s - 0.5 * typical * load.seen_s;
        if (score <= 0) {
            score = 0;
            first = i + 1;
        } else if (score > best_score) {
            best_score = score;
            best = slots.subspan(first, i + 1 - first);
        }
    }
    return best;
}

// Skips the slots at the start whose load is under half of that which follows.
nanos after_first_step(const load_timeline& load, time_interval work) {
    for (const auto& each : load.between(work.begin, work.begin + longest_first_step)) {
        const gpu_load next = load.sum(each.end, std::min(work.end, each.end + longest_first_step));
        if (each.value.work_share() >= 0.5 * next.work_share()) return each.begin;
    }
    return work.begin;
}

std::vector<time_interval> long_pauses(load_slots slots) {
    interval_set paused;
    for (const auto& each : slots) {
        if (each.value.work_share() < pausing_below) paused.add({each.begin, each.end});
    }
    std::vector<time_interval> pauses = paused.intervals();
    std::erase_if(pauses,
                  [](const auto& each) { return each.length() < shortest_recurring_pause; });
    return pauses;
}

}  // namespace

std::optional<time_interval> find_work(const load_timeline& load, nanos earliest) {
    const double total_work_s = load.sum(earliest, nanos::max()).work_s;
    if (total_work_s < min_work_s) return std::nullopt;
    const load_slots candidates = load.between(earliest, nanos::max());
    const load_slots slots = best_run(candidates, typical_load(candidates, total_work_s));
    if (slots.empty()) return std::nullopt;
    time_interval work{slots.front().begin, slots.back().end};
    work.begin = after_first_step(load, work);
    return work.length() >= shortest_loop ? std::optional(work) : std::nullopt;
}

time_interval with_last_pause(const load_timeline& load, time_interval work, nanos run_end) {
    const std::vector<time_interval> pauses = long_pauses(load.between(work.begin, work.end));
    if (pauses.size() < 2) return work;
    const time_interval& last = pauses.back();
    const double last_cycle =
        to_seconds(work.end - last.end) / to_seconds(last.begin - pauses[pauses.size() - 2].end);
    const bool is_cycle_complete = last_cycle > 0.75 && last_cycle < 1.33;
    if (is_cycle_complete && run_end - work.end > last.length() * 7 / 10)
        work.end = std::min(run_end, work.end + last.length());
    return work;
}

}  // namespace gpumon
