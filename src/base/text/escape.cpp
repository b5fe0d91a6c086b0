#include "base/text/escape.hpp"

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/unicode.hpp"

namespace gpumon {
namespace {

std::string spell_out(std::string_view bytes, bool (*unwanted)(char32_t)) {
    std::string out;
    while (!bytes.empty()) {
        const auto [unit, code_point] = first_character(bytes);
        bytes.remove_prefix(unit.size());
        if (code_point && !unwanted(*code_point)) {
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
