// Splitting, joining and converting plain strings, whatever the locale.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpumon {

constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts);
std::optional<std::string> unless_empty(const std::string& text);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
// Keeps empty parts: "a,,b" has three, and "" has one.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// Breaks `text` at spaces into lines of at most `width` columns, each led by `indent` and ended by
// a newline. A word that is wider than a line is broken only beside East Asian characters and
// emoji.
std::string wrap(std::string_view text, std::size_t width, std::string_view indent);

// Nothing unless the whole of `text` is one number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
    Number value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc{} || stop != end) return std::nullopt;
    return value;
}

// The same for a hexadecimal number, with or without "0x".
std::optional<std::uint64_t> parse_hex(std::string_view text);

// Appends the shortest decimal that reads back as `value`, never with an exponent.
void append_number(std::string& out, double value);

}  // namespace gpumon
