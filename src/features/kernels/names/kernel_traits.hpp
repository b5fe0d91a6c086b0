// What a kernel's name tells about it. Whatever the tables of patterns do not know stays unknown.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpumon {

enum class kernel_class : std::uint8_t {
    matmul,
    attention,
    convolution,
    elementwise,
    cast_or_copy,
    reduction,
    normalisation,
    fft,
    optimiser,
    communication,
    other,
};
inline constexpr std::array<std::string_view, 11> kernel_class_names = {
    "matmul",        "attention", "convolution", "elementwise",   "cast_or_copy", "reduction",
    "normalisation", "fft",       "optimiser",   "communication", "other"};

constexpr std::string_view name_of(kernel_class kind) {
    return kernel_class_names.at(static_cast<std::size_t>(kind));
}

// The type in which a product multiplies, or that of any other kernel's data.
enum class precision : std::uint8_t { fp64, fp32, tf32, bf16, fp16, bf16_or_fp16, fp8, fp4, int8 };
inline constexpr std::array<std::string_view, 9> precision_names = {
    "fp64", "fp32", "tf32", "bf16", "fp16", "bf16_or_fp16", "fp8", "fp4", "int8"};

constexpr std::string_view name_of(precision type) {
    return precision_names.at(static_cast<std::size_t>(type));
}

// What the findings need to know beyond the class.
enum class kernel_role : std::uint8_t {
    none,
    product,  // it multiplies matrices, as tensor cores could; a matrix-vector kernel does not
    unfused,  // a framework's kernel for one elementwise operator or cast
    layout_change,  // cuDNN's, between NCHW and NHWC
};

struct kernel_traits {
    std::string short_name;
    kernel_class kind = kernel_class::other;
    std::optional<precision> type = {};
    kernel_role role = kernel_role::none;
};

// `name` is demangled.
kernel_traits traits_of_kernel(std::string_view name);

}  // namespace gpumon
