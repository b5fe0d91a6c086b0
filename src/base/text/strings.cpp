#include "base/text/strings.hpp"

#include <algorithm>
#include <array>

#include "base/text/unicode.hpp"

namespace gpumon {
namespace {

// The parts of `word` between which a line may break. Chinese and Japanese have no spaces, so each
// wide character is a part. Narrow characters stay together, so that a long path can be copied.
std::vector<std::string_view> breakable_parts(std::string_view word) {
    std::vector<std::string_view> parts;
    bool follows_wide = true;
    while (!word.empty()) {
        const std::string_view character = first_character(word).bytes;
        word.remove_prefix(character.size());
        const std::size_t width = display_width(character);
        if (parts.empty() || width == 2 || (width == 1 && follows_wide)) {
            parts.push_back(character);
            follows_wide = width == 2;
        } else {
            parts.back() = {parts.back().data(), parts.back().size() + character.size()};
        }
    }
    return parts;
}

}  // namespace

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::uint64_t> parse_hex(std::string_view text) {
    if (text.starts_with("0x")) text.remove_prefix(2);
    std::uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value, 16);
    if (error != std::errc{} || stop != end) return std::nullopt;
    return value;
}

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
    const std::size_t room = width - std::min(width, display_width(indent));
    std::string out(indent);
    std::size_t used = 0;
    const auto place = [&](std::string_view separator, std::string_view part) {
        const std::size_t needed = display_width(part);
        if (used > 0 && used + separator.size() + needed > room) {
            out.append("\n").append(indent);
            used = 0;
        } else if (used > 0) {
            out += separator;
            used += separator.size();
        }
        out += part;
        used += needed;
    };
    for (const auto word : split(text, ' ')) {
        const auto parts = display_width(word) > room ? breakable_parts(word) : std::vector{word};
        for (std::size_t i = 0; i < parts.size(); ++i) place(i == 0 ? " " : "", parts[i]);
    }
    out += '\n';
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
