// Numbers in the cells of a table that a spreadsheet may have saved again.
#pragma once

#include <array>
#include <optional>

#include "model/metric.hpp"
#include "pipeline/record_types.hpp"
#include "recording/csv_reader.hpp"

namespace gpumon {

// Appends the digits at `in` to `number`, moves `in` past them, and returns how many there were.
[[gnu::always_inline]] inline std::size_t append_digits(const char*& in, std::uint64_t& number) {
    const char* const from = in;
    for (unsigned digit = 0; (digit = static_cast<unsigned char>(*in - '0')) < 10; ++in)
        number = number * 10 + digit;
    return static_cast<std::size_t>(in - from);
}

// Reads digits with at most one '.' from `in`, and moves it past them. This is the hot path, and
// gives what from_chars gives. Returns the number of decimals, or -1 for too few or many digits.
[[gnu::always_inline]] inline int read_plain_number(const char*& in, double& value) {
    static constexpr std::array<double, 16> tens = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    std::uint64_t digits = 0;
    const std::size_t whole = append_digits(in, digits);
    value = static_cast<double>(static_cast<std::int64_t>(digits));
    if (*in != '.') return whole - 1 < 15 ? 0 : -1;
    ++in;
    const std::size_t decimals = append_digits(in, digits);
    if (decimals == 0 || whole + decimals > 15) return -1;
    value = static_cast<double>(static_cast<std::int64_t>(digits)) / tens[decimals];
    return static_cast<int>(decimals);
}

// Empty, or one of the usual ways to write that there is no reading.
bool means_no_value(std::string_view cell);

// Reads the cells that read_plain_number cannot. A file may use a decimal point or a decimal comma,
// but not both.
class number_cells {
public:
    struct place {
        const csv_reader& file;
        std::uint64_t line;
        std::string_view column;

        std::runtime_error error(std::string_view cell, std::string_view problem) const;
    };

    // Throws unless `cell` is surely one number. In a column of whole numbers, "1,980" is not.
    double read(std::string_view cell, bool is_whole, const place& at);
    // Returns `value` if the metric can have it. Otherwise counts it as invalid and returns
    // nothing.
    std::optional<double> checked(metric id, double value, const place& at);
    void count_invalid(const place& at);

    // Whether the file uses a decimal point, as read_plain_number assumes.
    bool uses_point() const { return mark_ == '.'; }
    std::optional<event> remark() const;

private:
    char mark_ = 0;
    std::uint64_t mark_line_ = 0;
    std::uint64_t invalid_ = 0;
    std::string first_invalid_;
};

}  // namespace gpumon
