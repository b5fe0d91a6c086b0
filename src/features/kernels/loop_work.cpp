#include "features/kernels/loop_work.hpp"

#include "features/summary.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// The loop's bounds, and the times of the readings of activity, are known to about this.
constexpr nanos edge_blur = 200ms;
constexpr std::size_t max_regions_with_arithmetic = 200;

time_interval judged_time(const summary& run) {
    return run.steady ? run.steady->interval() : time_interval{run.begin(), run.end()};
}

work_history::observed_work work_in_loop(const summary& run, const work_history& work) {
    const time_interval loop = judged_time(run);
    return work.within(std::array{time_interval{loop.begin - edge_blur, loop.end + edge_blur}});
}

// A kernel's launches are taken to be spread evenly from its first to its last.
double observed_in(const time_interval& loop, const kernel_summary& kernel) {
    const time_interval& span = kernel.observed;
    if (!kernel.total_s || span.length() <= nanos{}) return 0;
    return *kernel.total_s * to_seconds(span.overlap_with(loop)) / to_seconds(span.length());
}

// Nothing unless counters have shown nearly all the products' use of the tensor pipe.
std::optional<work_mix> mix_by_tensor_use(const trace_summary& trace) {
    work_mix mix;
    double measured_s = 0;
    double unmeasured_s = 0;
    for (const kernel_summary& kernel : trace.kernels) {
        const bool is_product = kernel.traits.role == kernel_role::product;
        if (!is_product && kernel.traits.kind != kernel_class::other) continue;
        const auto tensor = kernel.units ? (*kernel.units)[gpu_unit::tensor] : std::nullopt;
        (tensor ? measured_s : unmeasured_s) += kernel.loop_s;
        mix.add(kernel.traits, kernel.loop_s * tensor.value_or(0));
    }
    return measured_s > 9 * unmeasured_s ? std::optional(mix) : std::nullopt;
}

// The mean over the GPUs that the job's kernels ran on.
std::optional<arithmetic_rate> mean_rate(const trace_summary& trace,
                                         std::span<const pipe_history> pipes,
                                         std::span<const device> gpus,
                                         std::span<const time_interval> stretches,
                                         const work_mix& mix,
                                         const std::optional<work_mix>& by_tensor_use = {}) {
    const device* first = nullptr;
    pipe_history::cycles worked;
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        if (std::ranges::count(trace.gaps, gpus[slot].index, &gap_summary::gpu) == 0) continue;
        if (first == nullptr) first = &gpus[slot];
        if (gpus[slot].name != first->name) return std::nullopt;
        worked.merge(pipes[slot].sum(stretches));
    }
    return first != nullptr ? executed_rate(*first, worked, mix, by_tensor_use) : std::nullopt;
}

}  // namespace

// The account of the step has the kernels' time without tracing's part. If there is no step, the
// windows and the sensors each give an upper bound: windows may miss the loop's pauses, and the
// sensors count the brief gaps between kernels as busy.
void scale_to_loop(summary& run, const work_history& work) {
    trace_summary& trace = *run.trace;
    const time_interval loop = judged_time(run);
    const double loop_s = run.loop_time().seconds;
    const auto [mix, window_s] = work_in_loop(run, work);
    double ops_s = 0;
    double weights = 0;
    double busy_s = 0;
    for (const kernel_summary& kernel : trace.kernels) {
        ops_s += kernel.total_s.value_or(0);
        weights += observed_in(loop, kernel);
    }
    for (const copy_summary& copy : trace.copies) ops_s += copy.total_s.value_or(0);
    for (const gap_summary& gpu : trace.gaps) busy_s += gpu.busy_s;
    if (mix.kernels_s <= 0 || weights <= 0 || busy_s <= 0 || loop_s <= 0) return;

    trace.concurrency = std::max(ops_s / busy_s, 1.0);
    const double observed_s =
        window_s > 0 ? window_s : loop_s * static_cast<double>(trace.gaps.size());
    double share = std::min(mix.kernels_s / trace.concurrency / observed_s, 1.0);
    if (window_s > 0 && run.step_work && run.busy_seconds() > 0) {
        // The run's times are means over all its GPUs, but `share` is over those that had work.
        const auto gpus = static_cast<double>(std::max(run.gpus.size(), trace.gaps.size()));
        share = (run.busy_seconds() - run.seconds_in(time_kind::copies)) / loop_s * gpus /
                static_cast<double>(trace.gaps.size());
    } else if (window_s > 0) {
        const gpu_load load = run.load.sum(loop.begin, loop.end);
        share = load.seen_s > 0 ? std::min(share, load.work_share()) : 0;
    }
    for (kernel_summary& kernel : trace.kernels)
        kernel.loop_s = share * loop_s * observed_in(loop, kernel) / weights;
}

std::optional<double> scale_to_step(const summary& job) {
    if (!job.trace || !job.step_work) return std::nullopt;
    double observed_s = 0;
    for (const class_summary& each : job.trace->classes) observed_s += each.total_s;
    if (observed_s <= 0) return std::nullopt;
    const double copies_s = job.seconds_in(time_kind::copies);
    const double kernels_share = copies_s > 0 ? 1 - copies_s / job.busy_seconds() : 1;
    return job.step_work->busy_s * kernels_share / observed_s;
}

void add_arithmetic(summary& run, const work_history& work, std::span<const pipe_history> pipes,
                    std::span<const device> gpus) {
    if (pipes.empty() || (run.restriction && run.restriction->activity_blurred)) return;
    trace_summary& trace = *run.trace;
    if (run.steady || run.restriction)
        trace.arithmetic = mean_rate(trace, pipes, gpus, std::array{judged_time(run)},
                                     work_in_loop(run, work).mix, mix_by_tensor_use(trace));
    const nanos blur =
        std::max(edge_blur, std::ranges::max(pipes, {}, &pipe_history::resolution).resolution());
    for (const region_summary& region : run.regions) {
        if (trace.arithmetic_by_region.size() == max_regions_with_arithmetic) break;
        std::vector<time_interval> middles;
        for (const time_interval& each : region.long_stretches) {
            if (each.length() >= 4 * blur) middles.push_back({each.begin + blur, each.end - blur});
        }
        if (middles.empty() || region.activity_blurred) continue;
        if (const auto rate =
                mean_rate(trace, pipes, gpus, middles, work.within(region.long_stretches).mix))
            trace.arithmetic_by_region.push_back({*rate, region.name});
    }
}

}  // namespace gpumon
