// A figure is a number that the compared program prints, which --figure finds with a regular
// expression. <regex> is slow to compile, so only figure.cpp includes it.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace gpumon {

struct figure {
    // Parses "NAME=REGEX", and throws if `text` has another form.
    static figure parse(const std::string& text);

    std::string name;
    // Returns the number in the output's last match, or in that match's first group if the pattern
    // has groups. A match never spans lines. Some patterns take exponential time.
    std::function<std::optional<double>(std::string_view)> find;
};

}  // namespace gpumon
