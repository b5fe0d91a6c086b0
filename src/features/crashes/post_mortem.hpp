// What is known of why a job died.
#pragma once

#include "features/summary.hpp"

namespace gpumon {

// Returns a line for each thing that is known. It returns none if there is nothing to say about the
// GPU, as most failures have nothing to do with it.
std::vector<std::string> post_mortem(const summary& run);

}  // namespace gpumon
