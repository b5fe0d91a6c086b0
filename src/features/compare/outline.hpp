// A comparison as a document.
#pragma once

#include "features/compare/comparison.hpp"
#include "report/document.hpp"

namespace gpumon {

// `name_width` is the room for a command or a kernel in a table.
document outline_of(const comparison& result, std::size_t name_width);

// "time", "region solve", "peak memory"
std::string quantity_title(const std::string& name);

}  // namespace gpumon
