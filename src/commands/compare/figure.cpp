#include "commands/compare/figure.hpp"

#include <cmath>
#include <regex>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

// std::regex recurses for each character, so a longer line could overflow the stack.
constexpr std::size_t longest_line = 2000;

std::optional<double> last_match(const std::regex& pattern, std::string_view output) {
    while (!output.empty()) {
        const std::size_t start = output.find_last_of("\r\n") + 1;
        const std::string_view line =
            output.substr(std::max(start, output.size() - std::min(output.size(), longest_line)));
        output = output.substr(0, start == 0 ? 0 : start - 1);
        std::optional<std::string> last;
        for (std::cregex_iterator match(line.data(), line.data() + line.size(), pattern);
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
    try {
        return {text.substr(0, equals),
                [pattern = std::regex(text.substr(equals + 1))](std::string_view output) {
                    return last_match(pattern, output);
                }};
    } catch (const std::regex_error& error) {
        throw user_error("'{}' is not a regular expression: {}", text.substr(equals + 1),
                         error.what());
    }
}

}  // namespace gpumon
