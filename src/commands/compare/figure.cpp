#include "commands/compare/figure.hpp"

#include <cmath>
#include <regex>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

// std::regex recurses for each character, so a longer line could overflow the stack.
constexpr std::size_t longest_line = 2000;

// A pattern that opens with .* or .+ matches at the start of a line if it matches anywhere in it.
// Trying it again at every later character would take quadratic time.
bool needs_only_one_start(std::string_view pattern) {
    if (!pattern.starts_with(".*") && !pattern.starts_with(".+")) return false;
    int depth = 0;
    bool is_in_class = false;
    for (std::size_t i = 0; i < pattern.size(); i += pattern[i] == '\\' ? 2U : 1U) {
        if (pattern[i] == '[' || pattern[i] == ']') is_in_class = pattern[i] == '[';
        if (is_in_class) continue;
        if (pattern[i] == '(') ++depth;
        if (pattern[i] == ')') --depth;
        if (pattern[i] == '|' && depth <= 0) return false;  // The other branch may start anywhere.
    }
    return true;
}

std::optional<double> last_match(const std::regex& pattern,
                                 std::regex_constants::match_flag_type flags,
                                 std::string_view output) {
    while (!output.empty()) {
        const std::size_t start = output.find_last_of("\r\n") + 1;
        const std::string_view line =
            output.substr(std::max(start, output.size() - std::min(output.size(), longest_line)));
        output = output.substr(0, start == 0 ? 0 : start - 1);
        std::optional<std::string> last;
        for (std::cregex_iterator match(line.data(), line.data() + line.size(), pattern, flags);
             match != std::cregex_iterator(); ++match) {
            if (match->length() > 0) last = match->str(match->size() > 1 ? 1 : 0);
        }
        if (!last) continue;
        const auto value =
            parse_number<double>(trim(last->starts_with('+') ? last->substr(1) : *last));
        return value && std::abs(*value) < 1e100 ? value : std::nullopt;
    }
    return std::nullopt;
}

}  // namespace

figure figure::parse(const std::string& text) {
    const auto equals = text.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
        throw user_error("'{}' is not NAME=REGEX, such as 'rate=([0-9.]+) GFLOP/s'", text);
    }
    const auto flags = needs_only_one_start(text.substr(equals + 1))
                           ? std::regex_constants::match_continuous
                           : std::regex_constants::match_default;
    try {
        return {text.substr(0, equals),
                [flags, pattern = std::regex(text.substr(equals + 1))](std::string_view output) {
                    return last_match(pattern, flags, output);
                }};
    } catch (const std::regex_error& error) {
        throw user_error("'{}' is not a regular expression: {}", text.substr(equals + 1),
                         error.what());
    }
}

}  // namespace gpumon
