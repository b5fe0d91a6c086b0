// Splits a run into phases by what its GPUs did.
#pragma once

#include "analysis/findings/finding.hpp"
#include "features/limits/run_history.hpp"

namespace gpumon {

// At most 12. Short ones are joined to a neighbour.
std::vector<phase> find_phases(const run_history& history, const std::vector<device>& gpus,
                               micros elapsed);

}  // namespace gpumon
