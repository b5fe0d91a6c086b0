// Lays out a comparison as a document, from which the text, Markdown and HTML are made.
#pragma once

#include "features/compare/comparison.hpp"
#include "report/document.hpp"

namespace gpumon {

// `name_width` is the room for a command or a kernel in a table.
document document_of(const comparison& result, std::size_t name_width);

}  // namespace gpumon
