// A record as a line of its file, and back. The columns and their types come from the record's
// `fields`, so each number is written and read as its own type.
#pragma once

#include <algorithm>
#include <charconv>
#include <functional>

#include "base/text/json.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_cell.hpp"
#include "model/device.hpp"
#include "model/record.hpp"
#include "recording/csv_reader.hpp"
#include "recording/number_cell.hpp"

namespace gpumon {

// The index of the GPU in each slot.
using gpu_indices = std::vector<int>;

inline gpu_indices indices_of(const std::vector<device>& gpus) {
    gpu_indices indices;
    for (const device& gpu : gpus) indices.push_back(gpu.index);
    return indices;
}

namespace record_line_detail {

template <typename Value>
concept duration = requires(Value value) {
    value.count();
};

template <typename Value>
constexpr bool is_in_range(Value value) {
    if constexpr (duration<Value>) {
        return is_record_time(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
        return value > -1e18 && value < 1e18;
    } else {
        return true;
    }
}

struct cell_writer {
    std::string& out;
    const gpu_indices& gpus;

    template <typename Value>
    void operator()(const char* name, const Value& value) {
        if constexpr (duration<Value>) {
            return (*this)(name, value.count());
        } else if constexpr (std::is_integral_v<Value>) {
            std::array<char, 24> digits;
            out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
        } else if constexpr (std::is_floating_point_v<Value>) {
            append_number(out, value);
        } else {
            append_text_cell(out, value);
        }
        out += ',';
    }
    template <typename Value>
    void operator()(const char* name, const std::optional<Value>& value) {
        value ? (*this)(name, *value) : out.push_back(',');
    }
    void operator()(const char* name, const auto& value, csv_rule::empty_if rule) {
        rule.holds ? out.push_back(',') : (*this)(name, value);
    }
    void operator()(const char* name, std::size_t slot, csv_rule::gpu_slot /*rule*/) {
        (*this)(name, gpus.at(slot));
    }
    void operator()(const char* /*name*/, auto value, csv_rule::one_of rule) {
        out.append(rule.names[static_cast<std::size_t>(value)]) += ',';
    }
};

// The careful way to read cells, which takes whatever a spreadsheet or pandas has made of them.
struct any_cells {
    std::span<const std::string_view> cells;

    bool skip_empty() {
        if (!cells.empty() && !cells[0].empty()) return false;
        cells = cells.subspan(cells.empty() ? 0 : 1);  // older files lack the last columns
        return true;
    }
    template <typename Value>
    bool read(Value& value) {
        if (cells.empty()) return false;
        const std::string_view cell = cells[0];
        cells = cells.subspan(1);
        if constexpr (std::is_same_v<Value, std::string>) {
            value = cell_text(cell);
            return true;
        } else {
            auto number = parse_number<Value>(cell);
            // pandas writes 7 as 7.0 in a column that has empty cells.
            const double real = number ? 0 : parse_number<double>(cell).value_or(NAN);
            if constexpr (std::is_integral_v<Value>) {
                if (!number && std::abs(real) < 0x1p53 &&
                    std::in_range<Value>(static_cast<std::int64_t>(real)))
                    number = static_cast<Value>(real);
            }
            value = number.value_or(value);
            return number.has_value();
        }
    }
};

// The quick way, for the lines of plain numbers that nearly every file consists of.
struct plain_cells {
    const char* in;
    const char* end;
    std::size_t count = 0;  // of the cells that were passed

    bool skip_empty() {
        if (in < end && *in != ',') return false;
        count += in++ <= end ? 1 : 0;  // older files lack the last columns
        return true;
    }
    template <typename Value>
    bool read(Value& value) {
        if (in >= end) return false;
        if constexpr (std::is_integral_v<Value>) {
            std::uint64_t number = 0;
            const std::size_t digits = append_digits(in, number);
            if (digits == 0 || digits > 18 || !std::in_range<Value>(number)) return false;
            value = static_cast<Value>(number);
        } else if constexpr (std::is_floating_point_v<Value>) {
            double number = 0;
            if (read_plain_number(in, number) < 0) return false;
            value = static_cast<Value>(number);
        } else {
            return false;
        }
        ++count;
        return in++ == end || in[-1] == ',';
    }
};

template <typename Cells>
struct cell_reader {
    Cells cells;
    const gpu_indices& gpus;
    const char* bad_column = nullptr;  // the first that could not be read
    bool is_of_other_gpu = false;

    template <typename Value>
    void operator()(const char* name, Value& value) {
        if (bad_column != nullptr) return;
        if constexpr (duration<Value>) {
            typename Value::rep count = 0;
            (*this)(name, count);
            value = Value{count};
        } else if (!cells.read(value)) {
            bad_column = name;
        }
        if constexpr (!std::is_same_v<Value, std::string>) {
            if (!is_in_range(value)) bad_column = name;
        }
    }
    template <typename Value>
    void operator()(const char* name, std::optional<Value>& value) {
        if (bad_column == nullptr && !cells.skip_empty()) (*this)(name, value.emplace());
    }
    void operator()(const char* name, auto& value, csv_rule::empty_if /*rule*/) {
        if (bad_column == nullptr && !cells.skip_empty()) (*this)(name, value);
    }
    void operator()(const char* name, std::size_t& slot, csv_rule::gpu_slot /*rule*/) {
        int index = 0;
        (*this)(name, index);
        slot = static_cast<std::size_t>(std::find(gpus.begin(), gpus.end(), index) - gpus.begin());
        is_of_other_gpu = slot == gpus.size();
    }
    template <typename Enum>
    void operator()(const char* name, Enum& value, csv_rule::one_of rule) {
        std::string text;
        (*this)(name, text);
        const auto found = std::find(rule.names.begin(), rule.names.end(), text);
        if (found != rule.names.end()) {
            value = static_cast<Enum>(found - rule.names.begin());
        } else if (bad_column == nullptr) {
            bad_column = name;
        }
    }
};

template <typename Record>
[[gnu::noinline]] bool read_carefully(csv_reader& csv, std::size_t column_count,
                                      const gpu_indices& gpus, Record& record) {
    if (csv.cells().size() != column_count) {
        throw csv.error("it has " + std::to_string(csv.cells().size()) +
                        (csv.cells().size() == 1 ? " cell" : " cells") + ", but the header has " +
                        std::to_string(column_count));
    }
    record = {};
    cell_reader<any_cells> careful{{csv.cells()}, gpus};
    Record::fields(record, std::ref(careful));
    if (careful.bad_column != nullptr)
        throw csv.error(std::string("its ") + careful.bad_column + " cannot be read");
    return !careful.is_of_other_gpu;
}

}  // namespace record_line_detail

// The first line of a record type's file. A JSON Lines file has none.
template <typename Record>
std::string header_line() {
    std::string header;
    if constexpr (Record::traits.has_csv_file()) {
        const Record example{};
        Record::fields(example, [&](const char* name, auto&&...) { header.append(name) += ','; });
        header.back() = '\n';
    }
    return header;
}

template <typename Record>
void append_line(std::string& out, const Record& record, const gpu_indices& gpus) {
    if constexpr (Record::traits.has_csv_file()) {
        Record::fields(record, record_line_detail::cell_writer{out, gpus});
        out.back() = '\n';
    } else {
        out += json_line(record);
    }
}

// Reads the line that `csv` is at into a `record` that has its defaults. Returns false if the
// record is of a GPU that is not among `gpus`, and throws, naming the line, if it is damaged.
template <typename Record>
[[gnu::flatten]] bool read_csv_line(csv_reader& csv, std::size_t column_count,
                                    const gpu_indices& gpus, Record& record) {
    using namespace record_line_detail;
    const std::string_view line = csv.record();
    cell_reader<plain_cells> quick{{line.data(), line.data() + line.size()}, gpus};
    Record::fields(record, std::ref(quick));
    if (quick.bad_column == nullptr && quick.cells.count == column_count &&
        quick.cells.in > quick.cells.end)
        return !quick.is_of_other_gpu;
    return read_carefully(csv, column_count, gpus, record);
}

}  // namespace gpumon
