// The text summary's part on what limited the job, and how that changed over time.
#pragma once

#include "features/summary.hpp"

namespace gpumon {

std::string finding_lines(const summary& run);
// For terminals that show UTF-8.
std::string sparklines(const summary& run);

// "dram_bound", "dram_bound?" if it is only likely, or "-".
std::string limit_text(const verdict& judged);

}  // namespace gpumon
