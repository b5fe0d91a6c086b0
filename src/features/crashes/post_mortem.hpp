// What is known of why a job died.
#pragma once

#include "features/summary.hpp"

namespace gpumon {

// A line for each thing. None if there is nothing to say about the GPU: most failures are plain
// ones.
std::vector<std::string> post_mortem(const summary& run);

}  // namespace gpumon
