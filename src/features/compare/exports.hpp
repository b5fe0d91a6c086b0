// A comparison in each of its forms but JSON, which its fields give.
#pragma once

#include "features/compare/comparison.hpp"

namespace gpumon {

std::string comparison_text(const comparison& result);
std::string comparison_markdown(const comparison& result);
std::string comparison_csv(const comparison& result);
std::string comparison_html(const comparison& result);

}  // namespace gpumon
