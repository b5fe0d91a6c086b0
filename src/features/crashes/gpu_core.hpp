// Reads from a CUDA core dump which fault caused it, and in which kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpumon {

struct gpu_fault {
    std::string exception;                 // in words
    std::optional<std::uint64_t> address;  // of the faulting instruction
    // The function that holds the instruction. It is a kernel, unless the kernel called a function
    // that was not inlined.
    std::optional<std::string> symbol;
    std::string_view module;                  // the ELF image that holds that code, within the dump
    std::optional<std::size_t> symbol_index;  // in that image
};

// Throws, with the cause, if `dump` is damaged or shows no fault.
gpu_fault read_gpu_core(std::string_view dump);

// Finds the source line of `address`, such as "file.cu:20", in the output of `nvdisasm -g`.
std::optional<std::string> source_line_in(std::string_view listing, std::uint64_t address);

}  // namespace gpumon
