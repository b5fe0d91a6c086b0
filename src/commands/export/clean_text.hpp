// Whatever `report` reads, as clean text for programs in other languages. gpu_monitor.h describes
// the files.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/text/units.hpp"

namespace gpumon {

// Takes the next whole lines of the file `name`, and returns whether it wants more of that file.
using text_handler = std::function<bool(const char* name, std::string_view text)>;

// Throws where `report` would. `interval` is for a log that has no times.
void export_clean_text(const std::string& path, std::optional<micros> interval,
                       const text_handler& take);

}  // namespace gpumon
