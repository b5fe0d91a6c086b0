#include "features/steady/analyser.hpp"

#include "features/steady/find_loop.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

gpu_load load_in_row(const row& sample, double seconds, const std::vector<device>& gpus,
                     std::vector<work_meter>& meters) {
    meters.resize(gpus.size());
    gpu_load load;
    running_mean busy;
    for (std::size_t slot = 0; slot < std::min(gpus.size(), sample.gpus.size()); ++slot) {
        if (gpus[slot].is_divided && gpus.size() > 1) continue;  // its MIG slices do the work
        const readings& values = sample.gpus[slot];
        const auto share = meters[slot].add(values, sample.t, gpus[slot]);
        if (!share) continue;
        busy.add(*share, 1);
        load.work_s = std::max(load.work_s, *share * seconds);
        load.util.add(values[metric::util], seconds);
        load.sm_active.add(values[metric::sm_active], seconds);
        load.tensor_active.add(values[metric::tensor_active], seconds);
        load.dram_active.add(values[metric::dram_active], seconds);
    }
    load.seen_s = busy.value() ? seconds : 0;
    load.busy_s = busy.value().value_or(0) * seconds;
    return load;
}

double joules_until(micros t, const run_state& state) {
    double joules = 0;
    for (const energy_meter& meter : state.energy()) joules += meter.curve().at(t).total.joules;
    return joules;
}

// A GPU that hangs in a collective reads as busy to the end, though it moves no data.
time_interval without_final_hang(const summary& run, time_interval work, micros last_collective) {
    constexpr std::chrono::seconds min_hang{2};
    constexpr std::chrono::milliseconds min_loop{500};
    constexpr double silent_dram = 0.01;
    const bool has_hung =
        (run.failed() || run.complete != true) && last_collective > work.begin + min_loop &&
        last_collective < work.end - min_hang &&
        run.load.sum(last_collective + min_hang / 2, work.end).dram_active.value().value_or(1) <
            silent_dram;
    return {work.begin, has_hung ? last_collective : work.end};
}

}  // namespace

void steady_feature::analyser::add(const row& sample, const run_state& state) {
    const micros end = sample.t - utilisation_lag;
    if (end <= last_end_ || state.facts().gpus.empty()) return;
    const micros seen = std::min(state.since_last_row(), end - last_end_);
    unsettled_.push_back({std::exchange(last_end_, end), end,
                          load_in_row(sample, to_seconds(seen), state.facts().gpus, meters_)});
}

void steady_feature::analyser::settle(micros until, const run_state& state) {
    if (until < begin_) return;
    if (!settled_joules_) settled_joules_ = joules_until(begin_, state);
    for (; !unsettled_.empty() && unsettled_.front().end <= until; unsettled_.pop_front()) {
        auto& [begin, end, load] = unsettled_.front();
        const double joules = joules_until(end, state);
        load.joules = joules - std::exchange(*settled_joules_, joules);
        // Most of such a slot is a hole in the rows, or time that a restriction leaves out.
        if (load.seen_s < to_seconds(end - begin) / 2) load.joules = 0;
        load.idle_joules = load.joules * (1 - load.busy_share());
        load_.add(begin, end, load);
    }
}

void steady_feature::analyser::finish(summary& run, const run_state& state) const {
    if (run.restriction && run.restriction->activity_blurred) return;
    analyser last = *this;
    // No row shows the run's last moments, so they are taken to be like those before.
    const micros unseen = run.end() - last_end_;
    if (!unsettled_.empty() && unseen > micros{} &&
        unseen < 2 * utilisation_lag + state.since_last_row()) {
        auto& [begin, end, load] = last.unsettled_.back();
        const double stretch = 1 + to_seconds(unseen) / to_seconds(end - begin);
        load.seen_s *= stretch;
        load.work_s *= stretch;
        load.busy_s *= stretch;
        end = run.end();
    }
    last.settle(micros::max(), state);
    run.load = std::move(last.load_);
    if (!run.restriction) {
        // Until the job used a shared GPU, its work was someone else's.
        const bool came_second = first_stranger_ < first_use_ && first_use_ < run.end();
        run.work = find_work(run.load, came_second ? first_use_ : begin_);
        if (run.work) run.work = without_final_hang(run, *run.work, last_collective_);
        set_loop(run, run.work ? with_last_pause(run.load, *run.work, run.elapsed) : run.work);
    } else if (run.restriction->steady && run.restriction->stretches == 1) {
        set_loop(run, time_interval{run.begin(), run.end()});
    } else {
        set_loop(run, std::nullopt);  // The user has said which part matters.
    }
}

}  // namespace gpumon
