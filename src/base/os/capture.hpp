// Runs a tool, and takes what it prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

// `input` is its stdin, as a file that can be opened again and seeked. Nothing if it cannot be run,
// or is killed for not ending within `timeout`.
std::optional<std::string> capture_output(const std::vector<std::string>& command,
                                          std::string_view input, micros timeout);

}  // namespace gpumon
