#include "report/text_layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/escape.hpp"
#include "base/text/strings.hpp"
#include "base/text/unicode.hpp"

namespace gpumon {

std::string labelled(std::string_view label, const std::string& text) {
    std::string lines = wrap(for_terminal(text), screen_width,
                             std::string(std::max<std::size_t>(label.size(), 9), ' '));
    return lines.replace(0, label.size(), label);
}

std::string sparkline(const std::vector<std::optional<double>>& values, double top, bool has_utf8) {
    static constexpr std::array bars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static constexpr std::array plain_bars = {"_", ".", ":", "-", "=", "+", "*", "#"};
    std::string line;
    for (const auto& value : values) {
        const double share = value && top > 0 ? std::clamp(*value / top, 0.0, 1.0) : 0;
        line += value ? (has_utf8 ? bars : plain_bars)
                            .at(static_cast<std::size_t>(std::lround(share * 7)))
                      : " ";
    }
    return line;
}

std::string shortened(std::string_view text, std::size_t max_width) {
    std::string inert = for_terminal(text);
    if (display_width(inert) <= max_width) return inert;
    const std::string_view tail = suffix_of_width(inert, max_width / 3);
    const std::string_view head = prefix_of_width(inert, max_width - display_width(tail) - 3);
    return std::string(head).append("...").append(tail);
}

}  // namespace gpumon
