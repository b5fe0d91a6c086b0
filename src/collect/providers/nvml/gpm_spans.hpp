// Tells whether the driver has timed a span between two GPM samples correctly.
//
// Now and then a sample's counts are a refresh older or newer than its timestamp. Metrics that
// divide by cycles, such as SM activity, are still right. Those that divide by time, such as DRAM
// and PCIe traffic, then come out as much as doubled or halved.
#pragma once

#include <cmath>
#include <optional>

namespace gpumon::nvml {

// One metric's means over two spans that follow each other, and over both together.
struct adjacent_means {
    double earlier;
    double later;
    double both;

    // The length of the later span relative to the earlier, in whatever the metric divides by.
    // `both` is the mean of the other two weighted by those lengths, so the ratio follows from it,
    // unless the two are too alike.
    std::optional<double> length_ratio() const {
        if (!(std::abs(later - earlier) > 1e-6 * both)) return std::nullopt;
        return (both - earlier) / (later - both);
    }
};

// Whether the later span seems to hold far more or fewer cycles a second than the earlier. A power
// cap moves the clock by up to a fifth from one span to the next; a wrong timestamp changes the
// ratio to 2/3, 3/2 or more.
inline bool is_mistimed(const adjacent_means& per_cycle, const adjacent_means& per_second) {
    constexpr double max_clock_change = 1.3;
    const auto cycles = per_cycle.length_ratio();
    const auto seconds = per_second.length_ratio();
    if (!cycles || !seconds) return false;
    const double clock_change = *cycles / *seconds;
    return !(clock_change < max_clock_change && clock_change > 1 / max_clock_change);
}

}  // namespace gpumon::nvml
