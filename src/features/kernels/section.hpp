// The summary's part on --trace and --counters.
#pragma once

#include "features/summary.hpp"

namespace gpumon {

// The titles and the first `most` kernels; and the same for copies. The page shows them too.
std::vector<std::vector<std::string>> kernel_cells(const trace_summary& trace, std::size_t most,
                                                   std::size_t longest_name);
std::vector<std::vector<std::string>> copy_cells(const trace_summary& trace);
// Labels and sentences: gaps, managed memory, what is missing, and counters.
named<std::string> depth_remarks(const summary& run, std::size_t kernels_shown);

// "256" or "16x16".
std::string shape_text(const std::vector<std::int64_t>& sizes);

std::string depth_tables(const summary& run);

}  // namespace gpumon
