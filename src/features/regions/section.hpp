// The text summary's part on regions and messages.
#pragma once

#include "features/summary.hpp"

namespace gpumon {

// The titles and the first `most` regions, and what their signs mean. The page shows them too.
std::vector<std::vector<std::string>> region_cells(const summary& run, std::size_t most,
                                                   std::size_t longest_name);
std::string region_notes(const summary& run, std::size_t most);

// Both are empty if the job sent none.
std::string region_table(const summary& run);
std::string message_lines(const summary& run);

}  // namespace gpumon
