// What each GPU did over the course of a run, in slices that widen as it goes on.
#pragma once

#include <span>

#include "features/limits/gpu_health.hpp"
#include "features/limits/work_splitter.hpp"

namespace gpumon {

struct gpu_history {
    behaviour_profile profile;
    gpu_health health;

    void add(const gpu_history& other) {
        profile.add(other.profile);
        health.add(other.health);
    }
};

using history_slice = std::vector<gpu_history>;  // by slot

// The time that the rows cover.
double seconds_seen(const history_slice& history);

class run_history {
public:
    static constexpr std::size_t max_slices = 128;

    explicit run_history(std::size_t gpu_count) : splitters_(gpu_count) {}

    // `since_last` is zero after a gap.
    void add(const row& sample, micros since_last, const std::vector<device>& gpus);
    void finish(const std::vector<device>& gpus);

    // From time 0.
    std::span<const history_slice> slices() const { return slices_; }
    micros slice_length() const { return length_; }
    // Of the slices from `first` up to `last`.
    history_slice sum(std::size_t first, std::size_t last) const;

private:
    history_slice& slice_at(micros t);
    void file_windows(std::size_t slot);

    std::vector<work_splitter> splitters_;
    std::vector<work_splitter::window> finished_;
    std::vector<history_slice> slices_;
    micros length_ = std::chrono::milliseconds{100};
};

}  // namespace gpumon
