// Which GPU the calling thread's CUDA work goes to.
#pragma once

#include <optional>
#include <string>

namespace gpumon {

// Both give a UUID as NVML writes it.

// That of this thread's context. It neither loads nor initialises CUDA.
std::optional<std::string> current_cuda_device();
// That of CUDA's device 0. This does both.
std::optional<std::string> first_cuda_device();
// This too initialises CUDA.
std::optional<int> cuda_ordinal_of(const std::string& uuid);

}  // namespace gpumon
