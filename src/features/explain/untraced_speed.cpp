#include "features/explain/untraced_speed.hpp"

#include <algorithm>

#include "features/stacks/pauses.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// Readings this near a window's edge are of both sides of it.
constexpr nanos reading_blur = 100ms;
constexpr double min_compared_s = 0.15;
constexpr double max_usual_ratio = 1.3;

// Each stretch is compared with the windows beside it, so a job may change its speed. One that
// differs wildly held some other phase of the job, such as validation.
std::optional<double> slowdown_by_launch_count(const window_history& history,
                                               const load_timeline& load, time_interval loop,
                                               time_interval counted) {
    std::vector<std::pair<double, double>> ratios;  // each with its weight
    for (const untraced_stretch& each : history.untraced()) {
        const double seconds =
            to_seconds(each.span.length()) - silent_time(load, each.span).seen_s - each.traced_s;
        running_mean launch_s;
        for (const traced_pace& side : each.sides) {
            if (is_mostly_in(side.span, counted)) launch_s.add(side.launch_s, 1);
        }
        // How long the untraced launches would have taken in a window.
        const double if_traced_s = launch_s.value().value_or(0) * each.launches - each.traced_s;
        if (each.span.overlap_with(loop) == each.span.length() && seconds >= min_compared_s &&
            if_traced_s > 0)
            ratios.emplace_back(if_traced_s / seconds, seconds);
    }
    if (ratios.empty()) return std::nullopt;
    std::ranges::sort(ratios);
    const double median = ratios[ratios.size() / 2].first;
    running_mean mean;
    for (const auto& [ratio, seconds] : ratios) {
        if (ratio > median / max_usual_ratio && ratio < median * max_usual_ratio)
            mean.add(ratio, seconds);
    }
    return mean.value();
}

// A step keeps the SMs active for as long whether or not it is traced, so activity shows the speed.
std::optional<double> slowdown_by_activity(const window_history& history, const load_timeline& load,
                                           const gpu_load& untraced, time_interval loop) {
    gpu_load traced;
    for (const time_interval& window : history.traced()) {
        traced.merge(load.sum(std::max(window.begin + reading_blur, loop.begin),
                              std::min(window.end - reading_blur, loop.end)));
    }
    const auto activity = [](const gpu_load& each) {
        return each.sm_active.value().value_or(each.busy_share());
    };
    if (std::min(traced.seen_s, untraced.seen_s) < min_compared_s || activity(traced) <= 0)
        return std::nullopt;
    return activity(untraced) / activity(traced);
}

}  // namespace

gpu_load silent_time(const load_timeline& load, time_interval span) {
    gpu_load total;
    gpu_load run;
    const auto end_run = [&] {
        if (run.seen_s >= to_seconds(shortest_pause)) total.merge(run);
        run = {};
    };
    for (const auto& each : load.between(span.begin, span.end)) {
        if (each.value.work_share() < silent_below) {
            run.merge(each.value);
        } else {
            end_run();
        }
    }
    end_run();
    return total;
}

gpu_load untraced_load(const window_history& history, const load_timeline& load,
                       time_interval loop) {
    interval_set traced;
    for (const time_interval& window : history.traced())
        traced.add({window.begin - reading_blur, window.end + reading_blur});
    gpu_load total;
    for (const auto& each : load.between(loop.begin + reading_blur, loop.end - reading_blur)) {
        if (traced.overlap_with({each.begin, each.end}) == nanos{} &&
            each.value.work_share() >= silent_below)
            total.merge(each.value);
    }
    return total;
}

std::optional<tracing_cost> measure_slowdown(const window_history& history,
                                             const load_timeline& load, const gpu_load& untraced,
                                             time_interval loop, time_interval counted) {
    if (const auto exact = slowdown_by_launch_count(history, load, loop, counted))
        return tracing_cost{*exact, slowdown_method::launch_count};
    if (const auto rough = slowdown_by_activity(history, load, untraced, loop))
        return tracing_cost{*rough, slowdown_method::activity};
    return std::nullopt;
}

}  // namespace gpumon
