// Where a machine may have CUPTI. We never link or ship it.
#pragma once

#include <vector>

#include "base/os/environment.hpp"

namespace gpumon {

// Names for dlopen, best first: GPU_MONITOR_CUPTI alone if it is set; otherwise the library path's,
// the toolkits', and those of the pip wheels in the Pythons at hand.
std::vector<std::string> cupti_candidates(const environment& variables);

// A program of the CUDA toolkit: on PATH, or in a toolkit's folder.
std::optional<std::string> find_toolkit_program(const std::string& name,
                                                const environment& variables);

}  // namespace gpumon
