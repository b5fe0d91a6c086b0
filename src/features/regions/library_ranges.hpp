// Tells the NVTX ranges that libraries put around their own calls from the user's regions.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gpumon {

// Libraries' ranges share this name once there are too many. XLA, for one, makes a new name for
// each pass of each compilation.
constexpr const char* further_library_ranges = "(further names of libraries)";

// A range outside NVTX's default domain is named "domain:name". TSL is XLA's.
inline bool is_library_range(std::string_view name) {
    constexpr std::array domains = {"CCCL:",  "NCCL:", "cuBLAS:",  "cuBLASLt:",
                                    "cuDNN:", "TSL:",  "Kokkos::", further_library_ranges};
    return std::ranges::any_of(domains, [&](const char* each) { return name.starts_with(each); });
}

}  // namespace gpumon
