// The part of table_reader that writes the line just read again, in one plain form. Numbers keep
// the digits that the file gave them.
#include <algorithm>

#include "base/text/strings.hpp"
#include "base/text/text_cell.hpp"
#include "recording/table_reader.hpp"

namespace gpumon {
namespace {

// Unlike append_text_cell, this adds no guard against formulas: the cell still has its own.
void append_verbatim_cell(std::string& out, std::string_view cell) {
    const bool needs_quotes = cell.find_first_of(",\"\r\n") != std::string_view::npos;
    if (needs_quotes) out += '"';
    for (const char byte : cell) out.append(byte == '"' ? 2 : 1, byte);
    if (needs_quotes) out += '"';
}

}  // namespace

std::string table_reader::clean_header() const {
    std::string header;
    for (std::size_t i = 0; i < header_cells_; ++i) {
        const bool is_named = i < names_.size() && !names_[i].empty();
        append_verbatim_cell(header, is_named ? names_[i] : "unnamed " + std::to_string(i));
        header += ',';
    }
    if (has_bare_messages_) header += "message,";
    header.back() = '\n';
    return header;
}

void table_reader::append_clean_cell(std::string& out, std::size_t place,
                                     std::string_view cell) const {
    using enum column_role;
    const column& which = columns_[place];
    if (which.role == unknown || which.role == column_role::message)
        return append_verbatim_cell(out, cell);
    cell = trim(cell);
    const double value = *plans_[place].into;
    const bool is_reading = which.role == gpu || which.role == host;
    if (means_no_value(cell) && (!is_reading || std::isnan(value))) return;
    if (which.role == date || which.role == pid || (is_reading && which.id == metric::throttle))
        return append_verbatim_cell(out, cell);
    // The original tool's vsize of 0 is no reading, but it is no fault either.
    if (is_reading && std::isnan(value) && which.id != metric::vsize) return;
    if (cell.ends_with('%')) return append_number(out, value);
    std::ranges::replace_copy(cell, std::back_inserter(out), ',', '.');
}

void table_reader::append_clean_line(std::string& out) {
    if (line_kind_ == line_kind::plain) {
        const auto begin = std::ssize(out);
        out += csv_.record();
        if (csv_.separator() != ',')
            std::replace(out.begin() + begin, out.end(), csv_.separator(), ',');
        out += '\n';
        return;
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
        const column_role role = columns_[i].role;
        if (line_kind_ == line_kind::cells) {
            if (i < csv_.cells().size()) append_clean_cell(out, i, csv_.cells()[i]);
        } else if (role == column_role::elapsed_time) {
            out += std::to_string(row_.t.count());
        } else if (role == column_role::date && row_.date != 0) {
            out += std::to_string(row_.date);
        }
        out += ',';
    }
    if (line_kind_ == line_kind::bare_message && message_) {
        out.append(header_cells_ - columns_.size(), ',');
        append_text_cell(out, message_->text);
        out += ',';
    }
    out.back() = '\n';
}

}  // namespace gpumon
