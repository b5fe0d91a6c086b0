#include "report/text_layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/escape.hpp"
#include "base/text/strings.hpp"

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

std::string shortened(std::string_view text, std::size_t most) {
    std::string inert = for_terminal(text);
    std::vector<std::size_t> starts;
    for (std::size_t i = 0; i < inert.size(); ++i) {
        if ((static_cast<unsigned char>(inert[i]) & 0xC0U) != 0x80) starts.push_back(i);
    }
    if (starts.size() <= most) return inert;
    const std::size_t tail = most / 3;
    return inert.substr(0, starts[most - tail - 3]) + "..." +
           inert.substr(starts[starts.size() - tail]);
}

}  // namespace gpumon
