// Reads the recordings of a job's ranks as one job.
#pragma once

#include "features/ranks/job_summary.hpp"

namespace gpumon {

// A folder, but not a recording's own.
bool is_folder_of_recordings(const std::string& path);

// Each path is a table, or a folder of them. Only one is open at a time. A file in a folder that
// cannot be read is left out, with a warning; one that was named is an error.
job_summary merge_recordings(const std::vector<std::string>& paths, std::optional<micros> interval);

}  // namespace gpumon
