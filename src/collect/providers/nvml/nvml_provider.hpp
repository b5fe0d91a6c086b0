// NVIDIA's GPUs, through NVML.
#pragma once

#include "collect/providers/provider.hpp"

namespace gpumon {

// Throws, with the cause and the remedy, if there is no driver or no GPU. May never return.
std::shared_ptr<gpu_provider> open_nvml();

}  // namespace gpumon
