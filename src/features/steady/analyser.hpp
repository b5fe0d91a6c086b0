// Keeps a timeline of the GPUs' load and energy, and finds the loop in it.
#pragma once

#include <deque>

#include "features/collectives/records.hpp"
#include "features/run_state.hpp"
#include "features/stacks/records.hpp"
#include "features/steady/feature.hpp"
#include "features/steady/work_meter.hpp"

namespace gpumon {

class steady_feature::analyser {
public:
    explicit analyser(const run_state& state) : begin_(state.begin()), last_end_(begin_) {}

    void add(const row& sample, const run_state& state);
    void observe(const communicator_count& count, const run_state& /*state*/) {
        last_collective_ = std::max(last_collective_, count.last_call);
    }
    void observe(const job_process& process, const run_state& /*state*/) {
        if (process.uses_gpu) first_use_ = std::min(first_use_, process.t);
    }
    void add(const event& happened, const run_state& /*state*/) {
        if (happened.kind == event_kind::stranger)
            first_stranger_ = std::min(first_stranger_, happened.t);
    }
    void settle(micros until, const run_state& state);
    void finish(summary& run, const run_state& state) const;

private:
    micros begin_;
    std::vector<work_meter> meters_;  // by slot
    load_timeline load_;
    std::deque<load_timeline::slot> unsettled_;  // their energy is not known yet
    micros last_end_;
    micros last_collective_{};
    // When the job, and when another process, was first seen on a GPU.
    micros first_use_ = micros::max();
    micros first_stranger_ = micros::max();
    std::optional<double> settled_joules_;  // up to the first of `unsettled_`
};

}  // namespace gpumon
