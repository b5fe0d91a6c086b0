// The last few minutes of a machine that is being watched, for `top` and `serve`.
#pragma once

#include <deque>
#include <map>

#include "analysis/findings/finding.hpp"
#include "model/device.hpp"
#include "pipeline/batch.hpp"

namespace gpumon {

// What is known of one GPU at present. A reading that is overdue is absent.
struct gpu_state {
    device facts;
    readings values;
    std::optional<double> energy_counter_j;
    std::vector<gpu_user> users;  // ordered from the most memory to the least
};

class recent_past {
public:
    // `delay` is the longest that a row takes to arrive from the sampler.
    recent_past(micros interval, micros delay) : interval_(interval), delay_(delay) {}

    void add(const batch& gathered);

    std::vector<gpu_state> states(const std::vector<device>& gpus, micros now) const;
    const std::deque<row>& rows() const { return rows_; }
    // What has limited one GPU for the last few seconds.
    verdict judge(const device& gpu, std::size_t slot, micros now) const;

private:
    micros interval_;
    micros delay_;
    std::deque<row> rows_;
    std::map<std::size_t, energy_reading> energy_;
    std::map<std::size_t, std::vector<gpu_user>> users_;
};

}  // namespace gpumon
