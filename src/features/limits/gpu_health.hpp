// What is tallied of a GPU whatever it is doing: throttling, memory, and the sparklines' values.
#pragma once

#include "model/row.hpp"
#include "model/throttle.hpp"

namespace gpumon {

struct running_mean {
    double sum = 0;
    double seconds = 0;

    void add(std::optional<double> value, double weight) {
        if (value) add({*value * weight, weight});
    }
    void add(const running_mean& other) {
        sum += other.sum;
        seconds += other.seconds;
    }
    std::optional<double> value() const {
        return seconds > 0 ? std::optional(sum / seconds) : std::nullopt;
    }
};

// The share of a card's memory in use from which it counts as full.
constexpr double memory_full_at = 0.95;

struct gpu_health {
    static constexpr std::array trends = {metric::util, metric::sm_active, metric::power,
                                          metric::memory_usage};

    void add(const readings& values, double weight);
    void add(const gpu_health& other);

    std::array<running_mean, trends.size()> trend;

    // Only while the GPU has work: an idle one may be capped without any loss.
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
