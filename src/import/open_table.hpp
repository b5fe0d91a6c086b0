// Opens a table in whichever format it is: ours, the original tool's, or nvidia-smi's.
#pragma once

#include <memory>

#include "recording/table_source.hpp"

namespace gpumon {

// `path` may also be a recording's folder. `interval` is for a log that has no times.
std::unique_ptr<table_source> open_table(const std::string& path,
                                         std::optional<micros> interval = {});

// Whether the file has the header of a table, however damaged the rest may be.
bool has_table_header(const std::string& path);

}  // namespace gpumon
