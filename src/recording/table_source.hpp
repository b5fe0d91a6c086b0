// A table of any format, as rows and messages in time order.
#pragma once

#include "model/run.hpp"
#include "pipeline/record_types.hpp"
#include "recording/csv_reader.hpp"
#include "recording/number_cell.hpp"

namespace gpumon {

// A source reads one record ahead. At anything that it cannot read with certainty, it throws an
// error that names the line.
class table_source {
public:
    explicit table_source(csv_reader csv) : csv_(std::move(csv)) {}
    virtual ~table_source() = default;

    // The facts that the table gives without its folder.
    const run_facts& facts() const { return facts_; }
    const std::string& path() const { return csv_.path(); }
    double progress() const { return csv_.progress(); }

    // What comes next: a row, a message, both, or at the end neither.
    const row* current() const { return has_row_ ? &row_ : nullptr; }
    const std::optional<message>& current_message() const { return message_; }
    micros next_time() const { return has_row_ || message_ ? row_.t : micros::max(); }
    virtual void advance() = 0;

    // Once the table has been read, these say whether it stopped in mid-line and what was left out.
    bool was_cut_short() const { return cut_at_.has_value(); }
    std::vector<event> remarks() const;

protected:
    number_cells::place at(std::string_view column) const { return {csv_, csv_.line(), column}; }
    // Throws unless the record has from `min_count` to `max_count` cells. Further cells are allowed
    // if they are empty.
    void check_cell_count(std::size_t min_count, std::size_t max_count);

    csv_reader csv_;
    number_cells numbers_;
    run_facts facts_;
    row row_;
    bool has_row_ = false;
    std::optional<message> message_;
    std::optional<std::uint64_t> cut_at_;
    std::vector<std::string> ignored_columns_;
    std::vector<event> remarks_;
};

}  // namespace gpumon
