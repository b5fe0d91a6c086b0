// Keeps the recording of an earlier try, step or array task whose name a new run needs.
#pragma once

#include <optional>
#include <string>

namespace gpumon {

struct launch_context;

// Returns an unused name for the recording at `table`, such as "earlier.job7-step0.gpu.csv", or
// nothing if a run of `launch` may replace that recording. The addition comes first, so that a
// script's `gpu.*.csv` finds only the newest recordings.
std::optional<std::string> name_to_keep(const std::string& table, const launch_context& launch);

// Renames a table and its folder, or neither.
bool move_recording(const std::string& from, const std::string& to);

}  // namespace gpumon
