// The things that a GPU can be doing, as far as its sensors show.
#pragma once

#include "model/metric.hpp"

namespace gpumon {

enum class behaviour : std::uint8_t {
    unknown,  // no reading says whether the GPU worked
    idle,
    waiting,
    pcie_in,
    pcie_out,
    dram,
    few_sms,
    low_occupancy,
    tensor,
    fp64,
    fp32,
    fp16,
    communicating,  // few SMs work, but NVLink does
    mixed,          // busy, with no one limit that the readings show
};
constexpr std::size_t behaviour_count = static_cast<std::size_t>(behaviour::mixed) + 1;

struct arithmetic_pipe {
    behaviour kind;
    metric id;
    const char* name;
    double bound_at;  // the share of busy cycles from which the pipe is the limit
};

// Good matrix products keep the tensor cores at 60 to 70%, so their threshold is lower.
inline constexpr std::array<arithmetic_pipe, 4> arithmetic_pipes = {{
    {behaviour::tensor, metric::tensor_active, "tensor", 0.5},
    {behaviour::fp64, metric::fp64_active, "FP64", 0.6},
    {behaviour::fp32, metric::fp32_active, "FP32", 0.6},
    {behaviour::fp16, metric::fp16_active, "FP16", 0.6},
}};

}  // namespace gpumon
