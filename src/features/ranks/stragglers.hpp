// Finds the GPU or rank that the others wait for.
#pragma once

#include "features/ranks/rank_details.hpp"
#include "features/summary.hpp"

namespace gpumon {

// Adds findings with the id `straggler`.
void add_stragglers(summary& job, const std::vector<rank_details>& ranks);

}  // namespace gpumon
