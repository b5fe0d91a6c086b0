// Checks a comparison's results against saved results, as a CI job does.
#pragma once

#include "features/compare/comparison.hpp"

namespace gpumon {

// Returns the saved result that has this label, or null. If the baseline and the comparison have
// only one cell each, the two match whatever their labels are.
const cell_result* saved_result(const comparison& baseline, const std::string& label,
                                std::size_t cell_count);

// Time or energy is a regression only if its whole interval lies more than `tolerance` above 1.
void hold_to_baseline(comparison& now, const comparison& baseline, std::optional<double> tolerance);

}  // namespace gpumon
