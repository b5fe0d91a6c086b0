#include "features/explain/loop_account.hpp"

#include <cmath>
#include <functional>

#include "features/explain/profile_results.hpp"
#include "features/explain/untraced_speed.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

// With fewer gaps than this in the windows, a line's time there says little about the rest.
constexpr double min_observed_gaps = 4;
// A slowdown that is measured by activity is this uncertain.
constexpr double activity_error = 0.05;
constexpr double longest_slowed_kernel_s = 5e-6;
// Tracing adds to each kernel, and to each of its blocks. These are shares of the traced time.
constexpr double most_added_to_short_kernels = 0.5;
constexpr double most_added_to_long_kernels = 0.1;
constexpr double max_slow_time_of_even_steps = 0.15;
// CUPTI now and then holds a launch up for this long, which makes a shorter step a slow one.
constexpr double longest_tracer_hold_up_s = 2e-3;
constexpr double min_sensed_share = 0.9;
constexpr double sensors_error = 0.02;  // of the loop
constexpr double loop_edges_error_s = 0.2;

bool is_same_place(const idle_line& one, const idle_line& other) {
    return one.line == other.line && one.file == other.file &&
           (one.via == other.via || one.cause == other.cause || !one.cause);
}

double sum_of(const std::vector<observed_stall>& stalls, auto is_counted) {
    double seconds = 0;
    for (const observed_stall& each : stalls) seconds += is_counted(each) ? each.line.time_s : 0;
    return seconds;
}

void scale_stalls(std::vector<observed_stall>& stalls, double scale, auto is_scaled) {
    for (observed_stall& each : stalls) each.line.time_s *= is_scaled(each) ? scale : 1;
}

bool is_short(const observed_stall& stall) { return !stall.is_pause; }
bool is_occasional(const observed_stall& stall) { return stall.is_occasional; }
bool is_regular(const observed_stall& stall) { return !stall.is_pause && !stall.is_occasional; }
bool is_overhead(const observed_stall& stall) {
    return stall.is_launch_overhead && !stall.is_pause;
}

// The first window opens as soon as the GPU works, so it often holds steps that only warm up. They
// would be taken to recur. So that window is left out if it began before the loop did or saw
// kernels being loaded, and if the others are enough.
time_interval after_warm_up(const window_history& history, time_interval loop) {
    const window_sum all = history.within(loop);
    const auto& traced = history.traced();
    const auto first = std::ranges::upper_bound(traced, all.span.begin, {}, &time_interval::end);
    if (first == traced.end()) return loop;
    const bool loads_kernels = std::ranges::any_of(
        history.within({loop.begin, first->end}).idle,
        [](const auto& each) { return each.first.doing == host_doing::loading_code; });
    if (all.span.begin >= loop.begin && !loads_kernels) return loop;
    const time_interval rest{first->end, loop.end};
    return history.within(rest).stepped_s >= all.observed_s / 2 ? rest : loop;
}

double overhead_in(const loop_account& made) {
    return sum_of(made.stalls, is_overhead) + made.between_kernels_s + made.unplaced_s;
}

// Tracing lengthens launches and the gaps between kernels, and the kernels a little. It leaves the
// host's own work as it is.
void take_out_tracing(loop_account& made, double excess_s) {
    made.busy_scale = 1;
    const double overhead_s = overhead_in(made);
    const double kept = overhead_s > 0 ? std::max(1 - excess_s / overhead_s, 0.0) : 1;
    scale_stalls(made.stalls, kept, is_overhead);
    made.between_kernels_s *= kept;
    made.unplaced_s *= kept;
    if (excess_s > overhead_s && made.busy.total_s() > 0)
        made.busy_scale = std::max(1 - (excess_s - overhead_s) / made.busy.total_s(), 0.01);
}

// Without an exact measure of the slowdown, the overhead may be no more than the sensors saw
// between the windows. Returns by how much that shortens the observed time.
double excess_over_sensors(const loop_account& made, double working_s, const gpu_load& untraced) {
    const double overhead_s = overhead_in(made);
    const double busy = untraced.busy_share();
    if (untraced.seen_s == 0 || busy <= 0) return 0;
    return std::clamp(working_s - (made.busy.total_s() + made.between_kernels_s) / busy, 0.0,
                      overhead_s);
}

// Tracing adds to each kernel's own time, which matters if the kernels are short.
bool has_short_kernels(const window_sum& sum) {
    return sum.busy.total_s() < longest_slowed_kernel_s * sum.ops;
}

// Drops the windows' stalls on lines whose idle time the default stack samples measure better.
void leave_out_sampled_stalls(loop_account& made, const std::vector<idle_line>& lines) {
    std::vector<const idle_line*> sampled;
    for (const idle_line& line : lines) {
        if (is_superseded(line, made.stalls)) continue;
        sampled.push_back(&line);
        made.sampled_stalls_s += line.time_s + line.autotuning_s;
    }
    std::erase_if(made.stalls, [&](const observed_stall& stall) {
        return std::ranges::any_of(sampled,
                                   [&](auto* line) { return is_same_place(*line, stall.line); });
    });
}

// Also lowers or drops `made.cost`, where the windows cannot have been slowed by that much.
double time_added_by_tracing(loop_account& made, double traced_s, double working_s,
                             const gpu_load& untraced) {
    const bool are_kernels_short = has_short_kernels(made.observed);
    // Lengthened kernels keep the SMs as active as before, which hides the slowdown.
    if (are_kernels_short && made.cost && made.cost->method == slowdown_method::activity &&
        made.cost->slowdown < 1 + activity_error)
        made.cost.reset();
    double added_s = 0;
    const bool is_exact = made.cost && made.cost->method == slowdown_method::launch_count;
    if (made.cost && made.cost->slowdown > 1 + (is_exact ? 0 : activity_error))
        added_s = traced_s * (1 - 1 / made.cost->slowdown);
    if (!is_exact) added_s = std::max(added_s, excess_over_sensors(made, working_s, untraced));
    // Tracing can only have added the overhead, and a share of the kernels' time. Long kernels get
    // none if the job has occasional stalls, which can also make the windows seem slow.
    const bool is_even = is_exact && std::ranges::none_of(made.stalls, is_occasional);
    const double share_of_kernels = are_kernels_short ? most_added_to_short_kernels
                                    : is_even         ? most_added_to_long_kernels
                                                      : 0;
    added_s = std::min(added_s, overhead_in(made) + share_of_kernels * made.busy.total_s());
    if (made.cost && traced_s > added_s)
        made.cost->slowdown = std::min(made.cost->slowdown, traced_s / (traced_s - added_s));
    return added_s;
}

// Scales the windows' `working_s` up to the loop's time outside its pauses. The sensors know how
// long the pauses were, and the windows what a few of them were for.
void extrapolate(loop_account& made, double working_s, const summary& run, time_interval loop) {
    const double unsampled_s = std::max(run.loop_time().seconds - made.sampled_stalls_s, 0.0);
    double pauses_s =
        std::clamp(silent_time(run.load, loop).seen_s - made.sampled_stalls_s, 0.0, unsampled_s);
    const double observed_pauses_s = sum_of(made.stalls, std::not_fn(is_short));
    double scale = (unsampled_s - pauses_s) / working_s;
    if (run.is_profile) {  // It has no sensors, and its windows leave out at most their edges.
        scale = run.loop_time().seconds / run.coverage->observed_s;
        pauses_s = observed_pauses_s * scale;
    }
    made.count_scale = scale;
    made.busy_scale *= scale;
    made.busy = made.busy.scaled(made.busy_scale);
    made.between_kernels_s *= scale;
    made.unplaced_s *= scale;
    scale_stalls(made.stalls, scale, is_short);
    if (observed_pauses_s > 0) {
        scale_stalls(made.stalls, pauses_s / observed_pauses_s, std::not_fn(is_short));
    } else {
        made.unplaced_s += pauses_s;
    }
}

// Windows are few, so they catch too many or too few of the stalls that come only now and then.
// The sensors see the whole loop, so those stalls' total is fitted to the sensors' idle time.
// Sensors count brief gaps as busy, and so cannot check the stalls that every step has.
void fit_to_sensors(loop_account& made, const gpu_load& sensed, double loop_s) {
    if (sensed.seen_s < min_sensed_share * loop_s || has_short_kernels(made.observed)) return;
    const double margin_s = sensors_error * loop_s + loop_edges_error_s;
    const double sensed_busy_s = sensed.work_share() * loop_s;
    const double occasional_s = sum_of(made.stalls, is_occasional);
    const double regular_s =
        made.busy.total_s() + made.between_kernels_s + sum_of(made.stalls, is_regular);
    if (regular_s <= 0) return;

    double missed_s = 0;  // negative if the windows caught too many
    // Sensors see little of a pageable copy, so only kernels can prove the windows wrong.
    if (const double kernels_s = made.busy.total_s() - made.busy.copies_s;
        kernels_s > sensed_busy_s + margin_s) {
        missed_s = regular_s * (1 - sensed_busy_s / kernels_s);
    } else if (regular_s + made.unplaced_s < sensed_busy_s - margin_s) {
        missed_s = -std::min(sensed_busy_s - regular_s - made.unplaced_s, occasional_s);
    }
    const double kept = 1 - missed_s / regular_s;
    made.count_scale *= kept;
    made.busy_scale *= kept;
    made.busy = made.busy.scaled(kept);
    made.between_kernels_s *= kept;
    scale_stalls(made.stalls, kept, is_regular);
    if (occasional_s > 0) {
        scale_stalls(made.stalls, 1 + missed_s / occasional_s, is_occasional);
    } else {
        made.unplaced_s += missed_s;
    }
}

// A pause belongs to the step in which it came, though the windows seldom hold one.
void add_pauses_to_slowest(step_summary& step, const std::vector<idle_line>& lines) {
    // For each line: the length of a step with one of its pauses, and the share of such steps.
    std::vector<std::pair<double, double>> paused;
    for (const idle_line& line : lines) {
        if (const auto count = static_cast<double>(line.pauses.value_or(0)); count > 0)
            paused.emplace_back(step.median_s + line.paused_s / count,
                                count / static_cast<double>(step.count));
    }
    std::ranges::sort(paused, std::greater{});
    double share = 0;
    for (const auto& [seconds, part] : paused) {
        if (seconds <= window_sum::slow_step_ratio * step.median_s) break;
        share += part;
        step.max_s = std::max(step.max_s.value_or(0), seconds);
        step.slow_share = std::max(step.slow_share.value_or(0), std::min(share, 1.0));
        if (share >= 0.01) step.p99_s = std::max(step.p99_s.value_or(0), seconds);
    }
}

// Tracing added `added_s` to the windows' `traced_s`.
void add_step(loop_account& made, double loop_s, double traced_s, double added_s) {
    const window_sum& sum = made.observed;
    if (sum.stepless_s > sum.observed_s / 2) return;
    made.step = traced_step(sum, loop_s);
    if (!made.step) return;
    // Windows that were too short to show a step still saw parts of steps.
    const double launches = (sum.launches - sum.other_work_launches) * made.count_scale;
    made.steps = std::max(launches / sum.launches_per_step(), 1.0);
    // Tracing can slow one window far more than another. So if the steps within each are even, a
    // step takes their mean untraced time. Otherwise they are taken to be all slowed alike.
    const double added_to_step_s = added_s * sum.launches_per_step() / sum.launches;
    const double kept = 1 - added_s / traced_s;
    const bool did_tracing_make_slow_steps =
        kept * made.step->median_s < longest_tracer_hold_up_s && sum.slow_steps_s > 0 &&
        sum.slow_steps_s < 2 * added_s;
    const bool are_even = did_tracing_make_slow_steps ||
                          sum.slow_steps_s < max_slow_time_of_even_steps * sum.stepped_s;
    made.step->median_s = are_even ? std::min(made.step->median_s, kept * made.step->mean_s)
                                   : kept * made.step->median_s;
    for (std::optional<double>* seconds : {&made.step->p99_s, &made.step->max_s})
        *seconds = std::max(**seconds - added_to_step_s, made.step->median_s);
    if (did_tracing_make_slow_steps)
        made.step->p99_s = made.step->max_s = made.step->slow_share = std::nullopt;
    made.step->count = std::llround(*made.steps);
    made.step->mean_s = loop_s / *made.steps;
    made.step->is_estimated = true;
}

}  // namespace

bool is_superseded(const idle_line& sampled, const std::vector<observed_stall>& observed) {
    if (sampled.paused_s > sampled.time_s / 2 && (sampled.pauses || sampled.autotuning_s > 0))
        return false;
    double gaps = 0;
    for (const observed_stall& each : observed) {
        if (is_short(each) && each.line.line == sampled.line && each.line.file == sampled.file)
            gaps += each.gaps;
    }
    return sampled.is_lower_bound ? gaps > 0 : gaps >= min_observed_gaps;
}

std::optional<step_summary> traced_step(const window_sum& sum, double loop_s) {
    if (sum.steps <= 0 || sum.step_s.count() < 2) return std::nullopt;
    const double mean_s = sum.stepped_s / sum.steps;
    step_summary step{.count = std::llround(loop_s / mean_s),
                      .median_s = sum.step_s.quantile(0.5).value_or(0),
                      .mean_s = mean_s,
                      .p99_s = sum.step_s.quantile(0.99).value_or(0),
                      .max_s = sum.step_s.quantile(1).value_or(0)};
    const auto slow = sum.step_s.count_above(window_sum::slow_step_ratio * step.median_s);
    step.slow_share = static_cast<double>(slow) / static_cast<double>(sum.step_s.count());
    return step;
}

std::optional<loop_account> account_for_loop(const window_history& history,
                                             const frame_tree& frames, const summary& run) {
    const time_interval loop =
        run.steady ? run.steady->interval() : time_interval{run.begin(), run.end()};
    const time_interval counted = after_warm_up(history, loop);
    const gpu_load untraced = untraced_load(history, run.load, loop);
    loop_account made{run.is_profile ? history.within(counted, is_wholly_profiled(run))
                                     : history.sample_of(counted),
                      measure_slowdown(history, run.load, untraced, loop, counted)};
    if (made.observed.windows == 0) return std::nullopt;
    made.stalls = stalls_in_windows(made.observed, frames);
    made.between_kernels_s = made.observed.between_kernels_s;
    made.unplaced_s = made.observed.unexplained_idle_s;
    made.busy = made.observed.busy;

    // Until `extrapolate`, the account's times are those of the windows.
    const double traced_s = made.observed.observed_s - sum_of(made.stalls, std::not_fn(is_short));
    leave_out_sampled_stalls(made, run.idle_by_line);
    const double working_s = made.busy.total_s() + made.between_kernels_s + made.unplaced_s +
                             sum_of(made.stalls, is_short);
    const double added_s = time_added_by_tracing(made, traced_s, working_s, untraced);
    if (working_s <= added_s) return std::nullopt;
    take_out_tracing(made, added_s);
    extrapolate(made, working_s - added_s, run, loop);
    fit_to_sensors(made, run.load.sum(loop.begin, loop.end), run.loop_time().seconds);
    if (run.steady) add_step(made, run.loop_time().seconds, traced_s, added_s);
    if (made.step) add_pauses_to_slowest(*made.step, run.idle_by_line);
    return made;
}

}  // namespace gpumon
