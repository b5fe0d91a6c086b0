// Findings of the whole run that are not about its speed: memory, and strangers on a GPU.
#pragma once

#include "analysis/findings/finding.hpp"
#include "features/limits/run_history.hpp"

namespace gpumon {

void add_hazards(verdict& out, const run_history& history, const std::vector<device>& gpus,
                 const std::vector<event>& events);

}  // namespace gpumon
