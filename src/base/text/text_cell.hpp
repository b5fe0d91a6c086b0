// Users' text as a CSV cell, and back.
#pragma once

#include <string>
#include <string_view>

namespace gpumon {

// Valid UTF-8, quoted if need be, and led by ' if a spreadsheet would run it as a formula.
void append_text_cell(std::string& out, std::string_view text);
// Takes that ' off an unquoted cell.
std::string_view cell_text(std::string_view cell);

}  // namespace gpumon
