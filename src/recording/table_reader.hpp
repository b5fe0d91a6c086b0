// Reads our main table, and the original tool's, which is its first columns with bare message
// lines.
#pragma once

#include "recording/layout.hpp"
#include "recording/table_source.hpp"

namespace gpumon {

class table_reader final : public table_source {
public:
    // Whether a header with this name in it is such a table's.
    static bool is_key(std::string_view name) { return name == "elapsed_time"; }

    // `csv` has just found `header`.
    table_reader(csv_reader csv, const std::vector<std::string>& header);

    void advance() override;

    // The table's own columns, known or not, as comma-separated lines with decimal points. A bare
    // message becomes a row, and a value that cannot be true becomes an empty cell.
    std::string clean_header() const;
    void append_clean_line(std::string& out);

private:
    enum class line_kind : std::uint8_t { plain, cells, bare_message };

    // Where a column's plain numbers go, and which ones need no second look.
    struct shortcut {
        double* into;
        double least;
        double most;
        int decimals;
    };

    void plan_shortcuts();
    bool read_plain_row();
    bool is_bare_message();
    std::string bare_message();
    void read_cells();
    void read_cell(std::size_t index, std::string_view cell);
    bool read_record();
    void append_clean_cell(std::string& out, std::size_t place, std::string_view cell) const;

    std::vector<std::string> names_;
    std::vector<column> columns_;
    std::vector<shortcut> shortcuts_;
    bool ends_in_message_ = false;
    bool has_bare_messages_ = false;
    bool is_resaved_ = false;   // the header is not as it was written
    std::size_t header_cells_;  // with the empty ones at its end
    line_kind line_kind_ = line_kind::plain;
    double elapsed_us_ = 0;
    double date_ = 0;
    double pid_ = NAN;
    double unused_ = 0;
};

}  // namespace gpumon
