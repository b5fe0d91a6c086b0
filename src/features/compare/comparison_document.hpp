// Lays out a comparison as a document, from which the text, Markdown and HTML are made.
#pragma once

#include "features/compare/comparison.hpp"
#include "report/document.hpp"

namespace gpumon {

// `name_width` is the room for a command or a kernel in a table.
document document_of(const comparison& result, std::size_t name_width);

// Returns a quantity's title, such as "time", "region solve" or "peak memory".
std::string quantity_title(const std::string& name);

}  // namespace gpumon
