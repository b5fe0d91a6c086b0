#include "base/text/strings.hpp"

#include <algorithm>
#include <array>

namespace gpumon {

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    std::transform(lower.begin(), lower.end(), lower.begin(), [](char c) {
        return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    });
    return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (;;) {
        const auto end = text.find(separator);
        parts.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return parts;
        text.remove_prefix(end + 1);
    }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string joined;
    for (const auto& part : parts) {
        if (&part != parts.data()) joined += separator;
        joined += part;
    }
    return joined;
}

std::string wrap(std::string_view text, std::size_t width, std::string_view indent) {
    std::string out;
    std::string line;
    const auto end_line = [&] {
        out.append(indent).append(line) += '\n';
        line.clear();
    };
    for (const auto word : split(text, ' ')) {
        if (!line.empty() && indent.size() + line.size() + 1 + word.size() > width) end_line();
        if (!line.empty()) line += ' ';
        line += word;
    }
    end_line();
    return out;
}

void append_number(std::string& out, double value) {
    std::array<char, 336> digits;  // the longest double, written out
    char* end = digits.data() + digits.size();
    const bool whole = value > -1e18 && value < 1e18 &&
                       value == static_cast<double>(static_cast<long long>(value));
    const auto result = whole ? std::to_chars(digits.data(), end, static_cast<long long>(value))
                              : std::to_chars(digits.data(), end, value, std::chars_format::fixed);
    out.append(digits.data(), result.ptr);
}

}  // namespace gpumon
