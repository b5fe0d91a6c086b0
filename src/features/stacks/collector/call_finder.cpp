#include "features/stacks/collector/call_finder.hpp"

#include <algorithm>

#include "base/os/regular_file.hpp"
#include "base/text/strings.hpp"
#include "features/stacks/known_calls.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_source_bytes = 1 << 20;
constexpr std::size_t max_cached_source_bytes = 8 << 20;
constexpr std::size_t source_entry_bytes = 256;

bool is_name_byte(char c) {
    return c == '_' || static_cast<unsigned char>(c) > '~' || is_digit(c) ||
           (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Python source without its comments, with each string as an empty one.
std::string without_strings(std::string_view source) {
    std::string code;
    for (std::size_t i = 0; i < source.size(); ++i) {
        const char c = source[i];
        if (c == '#') {
            i = std::min(source.find('\n', i), source.size());
        } else if (c == '"' || c == '\'') {
            const std::string triple(3, c);
            const std::string quote = source.substr(i, 3) == triple ? triple : std::string(1, c);
            i += quote.size();
            while (i < source.size() && !source.substr(i).starts_with(quote))
                i += source[i] == '\\' ? 2U : 1U;
            i += quote.size() - 1;
            code += "\"\"";
        } else {
            code += c;
        }
    }
    return code;
}

// The place of the parenthesis that the last byte of `code` closes.
std::optional<std::size_t> opening_of_last(std::string_view code) {
    if (!code.ends_with(')')) return std::nullopt;
    int depth = 0;
    for (std::size_t i = code.size(); i-- > 0;) {
        depth += code[i] == ')' ? 1 : code[i] == '(' ? -1 : 0;
        if (depth == 0) return i;
    }
    return std::nullopt;
}

std::string_view dotted_name_at_end(std::string_view code) {
    std::size_t start = code.size();
    while (start > 0 && (is_name_byte(code[start - 1]) || code[start - 1] == '.')) --start;
    return code.substr(start);
}

}  // namespace

std::optional<std::string> callee_of_call(std::string_view call) {
    const std::string code = without_strings(call);
    const auto opening = opening_of_last(code);
    if (!opening) return std::nullopt;
    const std::string_view before = trim(std::string_view(code).substr(0, *opening));
    const std::string_view name = dotted_name_at_end(before);
    if (name.empty()) return std::nullopt;
    // An operator's span can end in a call too, as that of `a + b.item()` does. So nothing but
    // names, dots and brackets may lead up to the callee.
    int depth = 0;
    char previous = '.';
    bool is_after_space = false;
    for (const char c : before) {
        if (c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '\\') {
            is_after_space = true;
            continue;
        }
        if (c == '(' || c == '[' || c == '{') ++depth;
        if (depth == 0 && c != '.' && c != '"' &&
            (!is_name_byte(c) || (is_after_space && previous != '.')))
            return std::nullopt;
        if (c == ')' || c == ']' || c == '}') --depth;
        previous = c;
        is_after_space = false;
    }
    return std::string(name);
}

std::optional<std::string> callee_of_line(std::string_view line) {
    const std::string code = without_strings(line);
    if (std::ranges::count(code, '(') != 1) return std::nullopt;
    std::string_view statement = trim(code);
    if (statement.starts_with("return ")) statement.remove_prefix(statement.find(' '));
    const auto assignment = statement.substr(0, statement.find('(')).find('=');
    if (assignment != std::string_view::npos) statement.remove_prefix(assignment + 1);
    return callee_of_call(trim(statement));
}

std::string_view call_finder::source_file::line(int number) const {
    if (number < 1 || number >= std::ssize(line_starts)) return {};
    const auto index = static_cast<std::size_t>(number);
    return std::string_view(text).substr(line_starts[index - 1],
                                         line_starts[index] - line_starts[index - 1]);
}

std::string_view call_finder::source_file::between(const source_span& span) const {
    const std::string_view first = line(span.line);
    const std::string_view last = line(span.end_line);
    if (span.column < 0 || span.column >= std::ssize(first) || span.end_column <= 0 ||
        span.end_column > std::ssize(last))
        return {};
    const char* begin = first.data() + span.column;
    const char* end = last.data() + span.end_column;
    return begin < end ? std::string_view(begin, end) : std::string_view();
}

const call_finder::source_file& call_finder::load(const std::string& path) {
    if (const auto known = files_.find(path); known != files_.end()) return known->second;
    if (cached_bytes_ > max_cached_source_bytes) {
        files_.clear();
        cached_bytes_ = 0;
    }
    source_file& source = files_[path];
    cached_bytes_ += source_entry_bytes + path.size();
    auto file = read_regular_file(path, max_source_bytes);
    if (!file) return source;
    source.modified = file->modified;
    source.text = std::move(file->bytes) + '\n';
    source.line_starts.push_back(0);
    for (std::size_t at = 0; (at = source.text.find('\n', at)) != std::string::npos;)
        source.line_starts.push_back(++at);
    cached_bytes_ += source.text.size() + source.line_starts.size() * sizeof(std::size_t);
    return source;
}

std::optional<std::string_view> call_finder::find(const std::string& path, int line,
                                                  const std::optional<source_span>& span,
                                                  micros loaded_by) {
    const source_file& source = load(path);
    if (source.modified > loaded_by) return std::nullopt;
    const auto callee =
        span ? callee_of_call(source.between(*span)) : callee_of_line(source.line(line));
    const auto known = callee ? match_callee(*callee) : std::nullopt;
    return known ? std::optional(known->name) : std::nullopt;
}

}  // namespace gpumon
