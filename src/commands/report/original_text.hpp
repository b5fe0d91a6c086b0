// The two layouts of the original tool's -r, to the letter, for the scripts that parse them.
#pragma once

#include "features/summary.hpp"

namespace gpumon {

// The layout that the original tool documents, with the maxima of each GPU.
std::string original_block(const summary& run);
// The layout that its later builds print, with a section for each quantity.
std::string original_sections(const summary& run);

}  // namespace gpumon
