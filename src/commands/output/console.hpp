// The one way in which we speak to the user.
#pragma once

#include <string_view>

namespace gpumon {

// To stdout. False if that failed.
bool print(std::string_view text);
// The same for a process that has blocked its signals: while stdout takes nothing, INT, TERM or HUP
// ends the wait.
bool print_unless_interrupted(std::string_view text);
// Whether stdout is a terminal that can draw them.
bool shows_sparklines();

// One line on stderr, led by our name. Gives up rather than hold the job up on a full pipe.
void warn(std::string_view text);

}  // namespace gpumon
