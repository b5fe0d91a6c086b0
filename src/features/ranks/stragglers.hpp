// Finds the GPU or rank that the others wait for.
#pragma once

#include "features/ranks/job_summary.hpp"

namespace gpumon {

// Adds findings with the id `straggler`.
void add_stragglers(job_summary& job);

}  // namespace gpumon
