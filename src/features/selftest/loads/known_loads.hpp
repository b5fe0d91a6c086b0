// Loads whose use of the GPU is known in advance. They need only the driver.
#pragma once

#include "features/selftest/known_load.hpp"

namespace gpumon {

// Returns each known load's name, with a description of what it does.
named<std::string> load_names();

// Runs a known load on CUDA's first device, in steps of about 0.1 s. Throws if CUDA fails.
load_result run_load(const std::string& name, micros duration);

}  // namespace gpumon
