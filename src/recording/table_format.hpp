// The text of the main table's lines.
#pragma once

#include "pipeline/record_types.hpp"
#include "recording/layout.hpp"

namespace gpumon {

class table_format {
public:
    explicit table_format(const run_facts& run) : table_format(run, columns_of(run)) {}
    table_format(const run_facts& run, std::vector<column> columns);

    const std::string& header() const { return header_; }
    void append_row(std::string& out, std::uint64_t index, const row& sample) const;
    void append_message(std::string& out, std::int64_t date, micros t, std::string_view text) const;

private:
    std::vector<column> columns_;
    std::string header_;
    std::string pid_;
};

}  // namespace gpumon
