// The recordings of one job, listed for programs in other languages. gpu_monitor.h describes the
// lines.
#pragma once

#include <vector>

#include "commands/export/clean_text.hpp"

namespace gpumon {

// Throws where `report` would. `interval` is for logs that have no times.
void export_job_listing(const std::vector<std::string>& paths, std::optional<micros> interval,
                        const text_handler& take);

}  // namespace gpumon
