// A table of messages or events.
#pragma once

#include "base/text/format.hpp"
#include "report/document.hpp"
#include "report/text_layout.hpp"

namespace gpumon {

// Of very many records, it shows the first and the last. `omitted` more are not in `records`.
template <typename Record>
void add_timed_texts(section& into, const std::vector<Record>& records, std::int64_t omitted = 0) {
    constexpr std::size_t kept_at_each_end = 100;
    table made{{"time", "text"}, "rl"};
    for (std::size_t i = 0; i < records.size(); ++i) {
        if (i < kept_at_each_end || i + kept_at_each_end >= records.size()) {
            made.rows.push_back(
                {formatted("{:.3f} s", to_seconds(records[i].t)), shortened(records[i].text, 500)});
        } else {
            ++omitted;
        }
    }
    into.add(std::move(made));
    if (omitted > 0) into.add_paragraph("", formatted("{} more are in the recording.", omitted));
}

}  // namespace gpumon
