// The totals of one region's name: its passes' times, and what the GPUs did while any was open.
#pragma once

#include "analysis/statistics/running_variance.hpp"
#include "analysis/statistics/weighted_means.hpp"
#include "features/energy/energy_error.hpp"
#include "features/energy/energy_meter.hpp"
#include "features/limits/gpu_health.hpp"

namespace gpumon {

class region_tally {
public:
    region_tally(std::string name, std::size_t gpu_count)
        : name_(std::move(name)), gpus_(gpu_count) {}

    const std::string& name() const { return name_; }
    void add_pass(nanos duration, bool finished);

    // The rest comes in time order. A stretch lasts while at least one pass is open.
    void begin_stretch(nanos t, const std::vector<energy_meter>& meters);
    void end_stretch(nanos t, const std::vector<energy_meter>& meters);
    bool is_in_stretch() const { return began_.has_value(); }
    // `sample` describes the time from the last call up to `until`.
    void add_activity(const row& sample, nanos until, bool counts);
    void add_memory(double bytes) { peak_memory_ = std::max(peak_memory_.value_or(0), bytes); }

    region_summary result(const run_facts& run, micros elapsed,
                          const std::vector<energy_meter>& meters) const;

private:
    struct gpu_part {
        curve_edge begin;
        curve_total total;
        double error_j = 0;
        weighted_means activity;
        gpu_health health;
    };

    verdict judge_passes(const region_summary& region, const run_facts& run) const;

    std::string name_;
    running_variance seconds_;
    std::int64_t unfinished_ = 0;

    std::optional<nanos> began_;
    std::optional<nanos> last_ended_;
    nanos active_{};
    std::int64_t stretches_ = 0;
    nanos weighed_{};  // the part of the active time that has been given a row's readings
    std::vector<gpu_part> gpus_;
    std::optional<double> peak_memory_;
};

}  // namespace gpumon
