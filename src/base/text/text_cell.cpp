#include "base/text/text_cell.hpp"

#include <algorithm>

#include "base/text/escape.hpp"

namespace gpumon {
namespace {

// Text that already starts with a guarding ' gets another, so that a reader can always remove one.
bool needs_guard(std::string_view text) {
    const auto first = text.find_first_not_of("' ");
    return first != std::string_view::npos &&
           std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

}  // namespace

void append_text_cell(std::string& out, std::string_view text) {
    const bool is_plain = std::all_of(text.begin(), text.end(), [](char c) {
        return c >= ' ' && c <= '~' && c != ',' && c != '"' && c != ';';
    });
    if (!is_plain) out += '"';
    if (needs_guard(text)) out += '\'';
    if (is_plain) {
        out += text;
        return;
    }
    for (const char c : as_utf8(text)) out.append(c == '"' ? 2 : 1, c);
    out += '"';
}

std::string_view cell_text(std::string_view cell) {
    return cell.starts_with('\'') && needs_guard(cell) ? cell.substr(1) : cell;
}

}  // namespace gpumon
