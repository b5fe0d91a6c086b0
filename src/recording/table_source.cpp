#include "recording/table_source.hpp"

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/unicode.hpp"

namespace gpumon {

void table_source::check_cell_count(std::size_t min_count, std::size_t max_count) {
    const auto& cells = csv_.cells();
    std::size_t used = cells.size();
    while (used > max_count && trim(cells[used - 1]).empty()) --used;
    if (used >= min_count && used <= max_count) return;
    const bool may_be_commas = used > max_count && csv_.separator() == ',';
    throw csv_.error(formatted("it has {} {}, but the header has {}{}", used,
                               used == 1 ? "cell" : "cells", max_count,
                               may_be_commas ? "; a cell with a comma in it needs quotes" : ""));
}

std::vector<event> table_source::remarks() const {
    std::vector<event> all = remarks_;
    if (const auto invalid = numbers_.remark()) all.push_back(*invalid);
    if (cut_at_) {
        all.push_back(
            {row_.t, event_kind::gap,
             formatted("line {} is never finished, and is left out from there on", *cut_at_)});
    }
    if (!ignored_columns_.empty()) {
        all.push_back(
            {{},
             event_kind::unknown_column,
             formatted("these columns are not read: {}",
                       without_split_character(join(ignored_columns_, ", ").substr(0, 300)))});
    }
    return all;
}

}  // namespace gpumon
