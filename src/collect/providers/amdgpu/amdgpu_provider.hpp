// AMD's GPUs, through the amdgpu driver's files. No ROCm is needed.
#pragma once

#include "collect/providers/provider.hpp"

namespace gpumon {

// It may have no devices. `root` is what /sys and /proc lie in.
std::shared_ptr<gpu_provider> open_amdgpu(const std::string& root, int first_index);

}  // namespace gpumon
