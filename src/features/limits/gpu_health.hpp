// What is tallied of a GPU whatever it is doing: its throttling and its memory.
#pragma once

#include "analysis/statistics/running_mean.hpp"
#include "model/row.hpp"
#include "model/throttle.hpp"

namespace gpumon {

// The share of a card's memory in use from which it counts as full.
constexpr double memory_full_at = 0.95;

struct gpu_health {
    void add(const readings& values, double weight);
    void merge(const gpu_health& other);

    running_mean util;

    // Throttling counts only while the GPU has work, since capping an idle GPU costs nothing.
    double throttled_s = 0;
    std::array<double, throttle_reasons.size()> reason_s{};
    running_mean throttled_clock_mhz;
    double free_clock_mhz = 0;  // the highest while it was not throttled

    double min_memory = INFINITY;
    double max_memory = 0;
    double usable_memory = 0;
    double full_s = 0;
};

}  // namespace gpumon
