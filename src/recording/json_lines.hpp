// Reads a JSON Lines file of any length.
#pragma once

#include <functional>

#include "base/text/json.hpp"

namespace gpumon {

// A missing file is an empty one. A last line with no newline is still being written, and is
// skipped. A line that is damaged, or that `visit` throws at, is passed to `damaged` with its
// place; without that, it throws.
void for_each_json_line(const std::string& path, const std::function<void(const json&)>& visit,
                        const std::function<void(const std::string&)>& damaged = {});

}  // namespace gpumon
