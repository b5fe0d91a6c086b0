// Users' text as a CSV cell, and back.
#pragma once

#include <string>
#include <string_view>

namespace gpumon {

// Valid UTF-8, quoted if need be, and led by ' if a spreadsheet would run it as a formula.
void append_text_cell(std::string& out, std::string_view text);
// Removes the ' that append_text_cell put before a formula. `cell` has been unquoted.
std::string_view cell_text(std::string_view cell);

}  // namespace gpumon
