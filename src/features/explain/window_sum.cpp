#include "features/explain/window_sum.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpumon {
namespace {

constexpr std::array summed_figures = {
    &window_sum::observed_s,        &window_sum::steps,
    &window_sum::stepped_s,         &window_sum::stepped_launches,
    &window_sum::other_work_s,      &window_sum::other_work_launches,
    &window_sum::other_work_waits,  &window_sum::stepless_s,
    &window_sum::launches,          &window_sum::graph_launches,
    &window_sum::numbered_launches, &window_sum::ops,
    &window_sum::between_kernels_s, &window_sum::unexplained_idle_s,
    &window_sum::slow_steps_s};

template <typename Key>
void scale_times(std::map<Key, counted_time>& times, double factor) {
    for (auto& [key, time] : times) time = {time.time_s * factor, time.count * factor};
}

template <typename Key>
void merge_times(std::map<Key, counted_time>& all, const std::map<Key, counted_time>& more) {
    for (const auto& [key, time] : more) {
        all[key].time_s += time.time_s;
        all[key].count += time.count;
    }
}

// A damaged file may hold any number, and a frame that does not exist.
double sane(double value) { return value > 0 && value < 1e15 ? value : 0; }
double sane(std::int64_t count) { return sane(static_cast<double>(count)); }
int sane_frame(int frame) { return frame >= 0 && frame < max_stack_frames ? frame : no_frame; }

std::map<int, counted_time> by_frame(const std::vector<frame_time>& times) {
    std::map<int, counted_time> all;
    for (const frame_time& each : times)
        merge_times(all, {{sane_frame(each.frame), {sane(each.time_s), sane(each.count)}}});
    return all;
}

thread_state state_named(std::string_view name) {
    const auto* found = std::ranges::find(thread_state_names, name);
    return found == thread_state_names.end()
               ? thread_state::unknown
               : static_cast<thread_state>(found - thread_state_names.begin());
}

}  // namespace

window_sum window_sum::of(const window_digest& digest) {
    window_sum sum{
        .span = {digest.t, digest.t + digest.duration},
        .windows = 1,
        .observed_s = to_seconds(digest.duration),
        .launches = sane(digest.launches),
        .graph_launches = sane(digest.graph_launches),
        .numbered_launches = sane(digest.numbered_launches),
        .busy = {sane(digest.kernels_s), sane(digest.communication_s), sane(digest.copies_s)},
        .between_kernels_s = sane(digest.between_kernels_s),
        .unexplained_idle_s = sane(digest.unexplained_idle_s),
        .work = by_frame(digest.work),
        .waits = by_frame(digest.waits),
        .pageable_copies = by_frame(digest.pageable_copies)};
    if (digest.steps > 0 && digest.launches > 0 && !digest.step_s.empty()) {
        sum.steps = sane(digest.steps);
        sum.stepped_s = sum.observed_s;
        sum.stepped_launches = sum.launches;
        for (const double seconds : digest.step_s) sum.step_s.add(sane(seconds));
        const double slow_from_s = slow_step_ratio * sum.step_s.quantile(0.5).value_or(0);
        for (const double seconds : digest.step_s) {
            if (sane(seconds) > slow_from_s)
                sum.slow_steps_s += seconds * sum.steps / static_cast<double>(digest.step_s.size());
        }
    }
    for (const op_total& each : digest.ops) sum.ops += sane(each.count);
    for (const idle_time& each : digest.idle) {
        merge_times(sum.idle,
                    {{{sane_frame(each.frame), each.doing, state_named(each.state), each.is_pause},
                      {sane(each.time_s), sane(each.count)}}});
    }
    for (const region_work& each : digest.regions) {
        if (each.passes < INT32_MAX)
            add_region_time(sum.regions,
                            {each.name, each.passes, sane(each.time_s) / sane(each.passes)});
    }
    return sum;
}

double window_sum::wait_count() const {
    double count = 0;
    for (const auto& [frame, time] : waits) count += time.count;
    return count;
}

void window_sum::merge(const window_sum& other) {
    span = windows == 0 ? other.span : time_interval{span.begin, other.span.end};
    windows += other.windows;
    for (double window_sum::*figure : summed_figures) this->*figure += other.*figure;
    busy.merge(other.busy);
    step_s.merge(other.step_s);
    merge_times(idle, other.idle);
    merge_times(work, other.work);
    merge_times(waits, other.waits);
    merge_times(pageable_copies, other.pageable_copies);
    for (const region_gpu_time& each : other.regions) add_region_time(regions, each);
    keep_longest_regions(regions);
}

void window_sum::scale(double factor) {
    for (double window_sum::*figure : summed_figures) this->*figure *= factor;
    busy = busy.scaled(factor);
    scale_times(idle, factor);
    for (auto* times : {&work, &waits, &pageable_copies}) scale_times(*times, factor);
    if (step_s.count() == 0) return;
    // The sketch counts in whole numbers, so a step counts `resolution` times. Weights that are
    // fractions of a step then survive the rounding.
    constexpr double resolution = 64;
    constexpr double max_count = 1e12;
    const double times =
        std::min(resolution * steps, max_count) / static_cast<double>(step_s.count());
    const quantile_sketch unscaled = std::exchange(step_s, {});
    step_s.merge(unscaled, std::llround(std::max(times, 1.0)));
}

}  // namespace gpumon
