// Fits text to a terminal.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpumon {

constexpr std::size_t screen_width = 100;

// `text`, made inert and wrapped, with `label` in a margin of 9 columns, or of its own width.
std::string labelled(std::string_view label, const std::string& text);
// Inert, and at most `max_width` columns. The middle goes, as names often differ only at the end.
std::string shortened(std::string_view text, std::size_t max_width);
// One bar for each value, from 0 to `top`, and a space where there is none.
std::string sparkline(const std::vector<std::optional<double>>& values, double top,
                      bool has_utf8 = true);

}  // namespace gpumon
