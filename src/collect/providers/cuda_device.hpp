// Which GPU the calling thread's CUDA work goes to.
#pragma once

#include <optional>
#include <string>

namespace gpumon {

// UUIDs here are written as NVML writes them.

// The UUID of the GPU of this thread's context. This neither loads nor initialises CUDA.
std::optional<std::string> current_cuda_device();
// The UUID of CUDA's device 0. This loads and initialises CUDA.
std::optional<std::string> first_cuda_device();
// CUDA's number for the GPU with this UUID. This loads and initialises CUDA.
std::optional<int> cuda_ordinal_of(const std::string& uuid);

}  // namespace gpumon
