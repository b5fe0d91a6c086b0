// Tells our helper processes when the next window of --explain will be open.
#pragma once

#include "base/text/units.hpp"

namespace gpumon {

// After the first few, windows of the usual length begin this far apart, until they thin out.
constexpr std::chrono::seconds usual_window_period{8};

// The times are on the run's clock. A later notice with the same `begin` moves the window's end.
struct window_notice {
    micros begin{};
    micros end{};
    bool has_counters = true;

    static void fields(auto& self, auto visit) {
        visit("begin", self.begin);
        visit("end", self.end);
        visit("has_counters", self.has_counters);
    }
};

}  // namespace gpumon
