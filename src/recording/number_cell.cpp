#include "recording/number_cell.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/unicode.hpp"

namespace gpumon {

bool means_no_value(std::string_view cell) {
    static constexpr std::array words = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"};
    cell = trim(cell);
    if (!cell.empty() && is_digit(cell[0])) return false;
    if (cell.starts_with('[') && cell.ends_with(']')) return true;  // "[Not Supported]"
    return std::find(words.begin(), words.end(), lower_case(cell)) != words.end();
}

std::runtime_error number_cells::place::error(std::string_view cell,
                                              std::string_view problem) const {
    return file.error_at(line, formatted("{} is '{}', {}", column,
                                         without_split_character(cell.substr(0, 40)), problem));
}

double number_cells::read(std::string_view cell, bool is_whole, const place& at) {
    std::string text(trim(cell));
    const auto mark = text.find_first_of(".,");
    const char used = mark == std::string::npos ? '\0' : std::exchange(text[mark], '.');
    const auto value = parse_number<double>(text);
    if (!value || !(std::abs(*value) < 1e18)) {
        const bool is_grouped =
            used != 0 && text.find_first_of(".,", mark + 1) != std::string::npos;
        throw at.error(cell, is_grouped
                                 ? "which is not a number; save it without thousands separators"
                                 : "which is not a number");
    }
    if (used == 0) return *value;
    if (is_whole && text.size() - mark == 4 && mark <= 3 &&
        (used == ',' || at.file.separator() != ',')) {
        throw at.error(cell, "which may have a thousands separator; save it without");
    }
    if (mark_ == 0) mark_line_ = at.line;
    if (const char earlier = std::exchange(mark_, used); earlier != 0 && earlier != used) {
        throw at.error(cell, formatted("but line {} has '{}' as its decimal mark; use one of them",
                                       mark_line_, earlier));
    }
    return *value;
}

void number_cells::count_invalid(const place& at) {
    if (invalid_++ == 0) first_invalid_ = formatted("{} in line {}", at.column, at.line);
}

std::optional<double> number_cells::checked(metric id, double value, const place& at) {
    const auto valid = about(id).checked(value);
    // The original tool writes a vsize of 0 once the job has ended.
    if (!valid && id != metric::vsize) count_invalid(at);
    return valid;
}

std::optional<event> number_cells::remark() const {
    if (invalid_ == 0) return std::nullopt;
    return event{{},
                 event_kind::invalid_value,
                 formatted("{} {} that cannot be true and {} left out, first {}", invalid_,
                           invalid_ == 1 ? "cell has a value" : "cells have values",
                           invalid_ == 1 ? "is" : "are", first_invalid_)};
}

}  // namespace gpumon
