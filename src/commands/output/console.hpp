// Everything that we print for the user goes through these functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpumon {

// Writes to stdout, and returns false if that failed.
bool print(std::string_view text);
// As `print`, for a process that has blocked its signals: if stdout is stuck, INT, TERM or HUP ends
// the wait.
bool print_unless_interrupted(std::string_view text);
// Whether stdout is a terminal that can draw sparklines.
bool shows_sparklines();

// One line on stderr, led by our name. Gives up rather than hold the job up on a full pipe.
void warn(std::string_view text);
// Several such lines, in as few writes as can be, so that other ranks' do not come between them.
void warn(const std::vector<std::string>& lines);

}  // namespace gpumon
