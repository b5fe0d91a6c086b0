// Escapes text from users and drivers, so that no terminal, file or shell mistakes it for a
// command.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpumon {

// Valid UTF-8: NULs and bytes that are not UTF-8 become \xNN.
std::string as_utf8(std::string_view bytes);
// As as_utf8, and control characters are spelled out too, so the result is one inert line.
std::string for_terminal(std::string_view bytes);
// A command as one would type it to a shell.
std::string shell_words(const std::vector<std::string>& words);

}  // namespace gpumon
