// How far the energy of a stretch of time may be off. docs/energy.md explains the terms.
#pragma once

#include "features/energy/power_curve.hpp"

namespace gpumon {

struct stretch {
    curve_edge begin;
    curve_edge end;
    double seconds = 0;
    double pause_s = INFINITY;  // since the last stretch that is added to the same sum

    curve_total total() const { return end.total - begin.total; }
};

// Returns a bound that is meant to hold nine times in ten. The bounds of several stretches are
// added, because similar stretches err in the same direction.
double energy_error_j(const stretch& span, double min_w, double max_w);

}  // namespace gpumon
