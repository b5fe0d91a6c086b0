// The back end for terminals.
#pragma once

#include "report/document.hpp"

namespace gpumon {

// With labels in a margin and no titles, as `report` prints it.
std::string text_of(const document& report);
// With each section indented under its title, as `compare` prints it.
std::string titled_text_of(const document& report);

}  // namespace gpumon
