// Runs a tool, and takes what it prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

// Returns what `command` prints, or nothing if it cannot be run or is killed for outlasting
// `timeout`. Its stdin is a file that holds `input`, so it can be opened again and seeked.
std::optional<std::string> capture_output(const std::vector<std::string>& command,
                                          std::string_view input, micros timeout);

}  // namespace gpumon
