// Loads whose use of the GPU is known in advance. They need only the driver.
#pragma once

#include "features/selftest/known_load.hpp"

namespace gpumon {

// Names, and what each does.
named<std::string> load_names();

// On CUDA's first device, in steps of a tenth of a second or so. Throws if CUDA fails.
load_result run_load(const std::string& name, micros duration);

}  // namespace gpumon
