// Holds a comparison's results to saved ones, as a CI job does.
#pragma once

#include "features/compare/comparison.hpp"

namespace gpumon {

// The result with this label. A lone one is any lone cell's, whatever its command has become.
const cell_result* saved_result(const comparison& baseline, const std::string& label,
                                std::size_t cell_count);

// Time or energy is a regression only if its whole interval lies more than `tolerance` above 1.
void hold_to_baseline(comparison& now, const comparison& baseline, std::optional<double> tolerance);

}  // namespace gpumon
