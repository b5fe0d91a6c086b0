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

// Meant to hold nine times in ten. The errors of stretches add up: equal ones err alike.
double energy_error_j(const stretch& span, double min_w, double max_w);

}  // namespace gpumon
