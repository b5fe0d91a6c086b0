// AMD's GPUs, through the amdgpu driver's files. No ROCm is needed.
#pragma once

#include "collect/providers/provider.hpp"

namespace gpumon {

// The provider may have no devices. `root` is the folder that holds /sys and /proc.
std::shared_ptr<gpu_provider> open_amdgpu(const std::string& root, int first_index);

}  // namespace gpumon
