// What a CUDA core dump says of the fault that made it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpumon {

struct gpu_fault {
    std::string exception;                 // in words
    std::optional<std::uint64_t> address;  // of the instruction
    std::optional<std::string>
        symbol;               // of the code around it: a kernel, unless it was called out of line
    std::string_view module;  // the ELF image that holds that code, within the dump
    std::optional<std::size_t> symbol_index;  // in that image
};

// Throws, with the cause, if `dump` is damaged or shows no fault.
gpu_fault read_gpu_core(std::string_view dump);

// "file.cu:20", from what `nvdisasm -g` prints.
std::optional<std::string> source_line_in(std::string_view listing, std::uint64_t address);

}  // namespace gpumon
