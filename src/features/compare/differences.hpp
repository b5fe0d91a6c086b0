// Explains why one matrix cell differs from another, by the metrics, findings and kernels that
// changed.
#pragma once

#include "features/compare/comparison.hpp"
#include "features/compare/trial.hpp"

namespace gpumon {

void add_metric_changes(explanation& why, const cell_runs& first, const cell_runs& second,
                        bool ignores_failure);
void add_finding_changes(explanation& why, const cell_result& first, const cell_result& second);
// `first` and `second` are the two cells' traced runs. A kernel's time counts as different only if
// its ranges in the two cells do not overlap.
void add_kernel_changes(explanation& why, const std::vector<trial>& first,
                        const std::vector<trial>& second);

}  // namespace gpumon
