// The back end for bug reports and pull requests: GitHub's Markdown.
#pragma once

#include "report/document.hpp"

namespace gpumon {

std::string markdown_of(const document& report);

}  // namespace gpumon
