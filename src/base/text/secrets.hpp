// Masks the evident secrets in a command, because recordings, pages and exports get shared. A
// secret is known by the name of its variable or flag, by its place in a URL, or by its issuer's
// prefix.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpumon {

// What stands in place of a secret. Masking a masked text changes nothing.
constexpr std::string_view secret_mask = "***";

// Returns the value of the variable or flag `name`, with the whole or a part masked if it is
// secret.
std::string masked_value(std::string_view name, std::string_view value);
// Masks a shell's command line, or a message that may quote one.
std::string masked_text(std::string_view text);
// Masks a program's arguments.
std::vector<std::string> masked_arguments(const std::vector<std::string>& words);

}  // namespace gpumon
