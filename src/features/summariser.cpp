#include "features/summariser.hpp"

#include <algorithm>

#include "features/kernels/findings.hpp"
#include "features/limits/hazards.hpp"
#include "features/limits/judge.hpp"
#include "features/limits/phases.hpp"

namespace gpumon {
namespace {

// In a live run, edges are ahead of the samples around them by a batch and the timeline's hold.
constexpr std::chrono::seconds samples_overdue{5};

// A few rows can miss every burst, and their mean would contradict the energy beside it.
void refine_power(metric_statistics& metrics, const std::optional<statistics>& fine,
                  const energy_summary& energy, micros elapsed) {
    for (auto& [name, power] : metrics) {
        if (name != about(metric::power).name || !power) continue;
        if (fine) {
            power = {std::min(power->min, fine->min), fine->mean, std::max(power->max, fine->max)};
        } else if (energy.joules && energy.joules == energy.counter_j) {
            const double mean = *energy.joules / to_seconds(elapsed);
            power = {std::min(power->min, mean), mean, std::max(power->max, mean)};
        }
    }
}

}  // namespace

summariser::summariser(run_facts run)
    : run_(std::move(run)),
      gaps_(run_.interval),
      host_(run_.host_metrics),
      regions_(run_.gpus.size()),
      history_(run_.gpus.size()),
      counters_(run_.gpus.size()) {
    for (const device& gpu : run_.gpus) {
        columns_.emplace_back(gpu.columns());
        meters_.emplace_back(gpu);
    }
}

void summariser::ends(const run_end& end) {
    end_ = end;
    for (energy_meter& meter : meters_) meter.ends_at(end.elapsed);
}

void summariser::settle(micros until) {
    if (until <= settled_) return;
    settled_ = until;
    regions_.settle(until, meters_);
    for (energy_meter& meter : meters_) meter.settle(until);
}

void summariser::add(const power_sample& watts) {
    meters_.at(watts.slot).add_fine(watts.t, watts.watts);
    // Rows usually do this, but they can be hours apart.
    if (watts.t > settled_ + 3 * power_curve::look_ahead) {
        settle(watts.t - 2 * power_curve::look_ahead);
    }
}

void summariser::add(const row& sample) {
    static const readings none;
    const micros since_last = gaps_.advance(sample.t);
    host_.add(sample.host, since_last);
    for (std::size_t slot = 0; slot < meters_.size(); ++slot) {
        const readings& values = slot < sample.gpus.size() ? sample.gpus[slot] : none;
        columns_[slot].add(values, since_last);
        meters_[slot].add_row(sample.t, values[metric::power], gaps_.reach());
    }
    regions_.add(sample, since_last > micros{});
    history_.add(sample, since_last, run_.gpus);
    settle(sample.t - power_curve::look_ahead);
    last_row_ = sample.t;
    ++rows_;
}

void summariser::add(const energy_reading& joules) {
    meters_.at(joules.slot).add_counter(joules.t, joules.joules);
}

void summariser::add(const event& happened) { events_.push_back(happened); }

void summariser::add(const region_edge& edge) {
    regions_.add(edge);
    if (regions_.is_crowded()) regions_.settle(edge.t - samples_overdue, meters_);
}

void summariser::add_gpus(summary& all) const {
    const micros row_spacing = all.elapsed / std::max<std::int64_t>(rows_, 1);
    for (std::size_t slot = 0; slot < meters_.size(); ++slot) {
        const device& gpu = run_.gpus[slot];
        energy_summary energy = meters_[slot].result(all.elapsed, row_spacing);
        if (gpu.power_remark)
            energy.remark = *gpu.power_remark + (energy.remark ? "; " + *energy.remark : "");
        metric_statistics metrics = columns_[slot].result();
        if (row_spacing > sparse_spacing) {
            refine_power(metrics, meters_[slot].fine_power(all.elapsed), energy, all.elapsed);
        }
        all.gpus.push_back({run_.host, gpu.index, gpu.mig, gpu.uuid, gpu.name, energy,
                            std::move(metrics), columns_[slot].throttle_shares()});
        if (counters_[slot].samples > 0) all.gpus.back().counters = counters_[slot];
        if (energy.joules) {
            all.energy_j = all.energy_j.value_or(0) + *energy.joules;
            all.energy_error_j = all.energy_error_j.value_or(0) + *energy.error_j;
        }
        all.energy_partial = all.energy_partial || energy.partial ||
                             (!energy.joules && !gpu.is_powered_through_another);
    }
    all.energy_partial = all.energy_partial && all.energy_j;
}

void summariser::add_findings(summary& all) const {
    run_history history = history_;
    history.finish(run_.gpus);
    const history_slice whole = history.sum(0, run_history::max_slices);
    all.judged = judge(whole, run_.gpus, extent::run);
    const double seen_s = seconds_seen(whole);
    if (seen_s > 0 && seen_s < 0.9 * to_seconds(all.elapsed) - 1) {
        all.judged.undecided.insert(all.judged.undecided.begin(),
                                    "Rows cover only " +
                                        share_text(seen_s / to_seconds(all.elapsed)) +
                                        " of the run, and the findings are of that time alone.");
    }
    add_hazards(all.judged, history, run_.gpus, events_);
    if (all.trace) add_trace_findings(all.judged, *all.trace, to_seconds(all.elapsed));
    all.phases = find_phases(history, run_.gpus, all.elapsed);
    for (std::size_t slot = 0; slot < run_.gpus.size(); ++slot) {
        for (std::size_t i = 0; i < gpu_health::trends.size(); ++i) {
            auto& [id, values] = all.gpus[slot].trends.emplace_back();
            id = gpu_health::trends.at(i);
            for (const history_slice& slice : history.slices())
                values.push_back(slice[slot].health.trend.at(i).value());
        }
    }
}

summary summariser::result() const {
    const run_end end = end_.value_or(run_end{.elapsed = last_row_});
    summary all;
    all.command = run_.command;
    all.exit_code = end.exit_code;
    all.signal = end.signal;
    all.timed_out = end.timed_out;
    all.complete = end_.has_value();
    all.elapsed = end.elapsed;
    all.user_s = end.user_s;
    all.system_s = end.system_s;
    all.host_metrics = host_.result();
    add_gpus(all);
    all.trace = trace_.result(end.lost_activities);
    add_findings(all);
    all.last_regions = regions_.last_names();
    all.regions = region_meter(regions_).finish(end.elapsed, run_, meters_);
    messages_.fill(all);
    all.lost_marks = end.lost_marks;

    all.events = events_;
    std::stable_sort(all.events.begin(), all.events.end(),
                     [](const event& a, const event& b) { return a.t < b.t; });
    return all;
}

}  // namespace gpumon
