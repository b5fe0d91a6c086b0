// Why one cell differs from another: the metrics, findings and kernels that do.
#pragma once

#include "features/compare/comparison.hpp"
#include "features/compare/trial.hpp"

namespace gpumon {

void add_metric_changes(explanation& why, const cell_runs& first, const cell_runs& second,
                        bool ignores_failure);
void add_finding_changes(explanation& why, const cell_result& first, const cell_result& second);
// From each one's traced runs. A kernel's time differs only if those of the two do not overlap.
void add_kernel_changes(explanation& why, const std::vector<trial>& first,
                        const std::vector<trial>& second);

}  // namespace gpumon
