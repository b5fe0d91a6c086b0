// A number that a program prints itself. <regex> is slow to compile, and is in figure.cpp alone.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace gpumon {

struct figure {
    // "NAME=REGEX". Throws if it is not that.
    static figure parse(const std::string& text);

    std::string name;
    // The last match in some output: its first group if it has one. Matches lie within a line.
    std::function<std::optional<double>(std::string_view)> find;
};

}  // namespace gpumon
