#include "base/text/escape.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

struct code_point {
    char32_t value;
    std::size_t length;  // 0 if the bytes are not UTF-8
};

code_point decode(std::string_view bytes) {
    const auto lead = static_cast<unsigned char>(bytes[0]);
    if (lead < 0x80) return {lead, 1};
    const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || bytes.size() < length) return {0, 0};
    char32_t value = lead & (0xFFU >> (length + 1));
    for (std::size_t i = 1; i < length; ++i) {
        const auto next = static_cast<unsigned char>(bytes[i]);
        if ((next & 0xC0U) != 0x80) return {0, 0};
        value = (value << 6U) | (next & 0x3FU);
    }
    const bool overlong = (length == 3 && value < 0x800) || (length == 4 && value < 0x10000);
    const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
    return {value, overlong || surrogate || value > 0x10FFFF ? 0 : length};
}

std::string spell_out(std::string_view bytes, bool (*unwanted)(char32_t)) {
    std::string out;
    while (!bytes.empty()) {
        const code_point next = decode(bytes);
        const auto unit = bytes.substr(0, std::max<std::size_t>(next.length, 1));
        bytes.remove_prefix(unit.size());
        if (next.length != 0 && !unwanted(next.value)) {
            out += unit;
        } else if (unit == "\n") {
            out += "\\n";
        } else {
            for (const char byte : unit) {
                out += formatted("\\x{:02x}", unsigned{static_cast<unsigned char>(byte)});
            }
        }
    }
    return out;
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
    return spell_out(bytes, [](char32_t c) { return c == 0; });
}

std::string for_terminal(std::string_view bytes) {
    return spell_out(bytes, [](char32_t c) {
        const bool reverses_direction =
            (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
        return c < 0x20 || (c >= 0x7F && c <= 0x9F) || reverses_direction;
    });
}

std::string shell_words(const std::vector<std::string>& words) {
    constexpr std::string_view plain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%";
    std::vector<std::string> typed;
    for (const auto& word : words) {
        if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) {
            typed.push_back(word);
            continue;
        }
        std::string quoted = "'";
        for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
        typed.push_back(quoted + '\'');
    }
    return join(typed, " ");
}

}  // namespace gpumon
