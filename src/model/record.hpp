// What a type of record declares about itself. pipeline/record_types.hpp lists the types.
//
// A record is a struct with three things:
//   - `static constexpr record_traits traits`;
//   - a time, counted from the start of the job: a member `t`, or a function `time()`;
//   - `static void fields(auto& self, auto visit)`, which calls `visit(name, member)` for each
//     column of its file, in order. A CSV column may pass one of the rules below as a third
//     argument.
// If some values are impossible, it also has `bool is_possible() const`, and a line of its file
// that fails the check is skipped.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/text/units.hpp"

namespace gpumon {

// How the records of one type reach the recorder.
enum class arrival : std::uint8_t {
    in_order,  // promptly, and in time order
    // Up to a second or so late. They are written once they are sorted, so the file is in order.
    delayed,
    // In any order, and arbitrarily late. They are written as they come, and sorted for analysis.
    unordered,
};

// What happens to the records of one type as a recording nears --max-size. First the detail is
// dropped, and later the main table's rows are thinned.
enum class size_policy : std::uint8_t {
    drop_with_detail,
    // These records are dropped with the detail too, but do not resume if the disk gets room again,
    // because they make sense only in an unbroken series.
    stop_with_detail,
    drop_when_rows_thin,
    keep,
};

struct record_traits {
    // The name in the recording's folder, ending in .csv or .jsonl. Null if there is no file.
    const char* file = nullptr;
    bool is_file_always_created = false;  // or else only for the first record
    arrival arrives = arrival::in_order;
    size_policy at_size_limit = size_policy::drop_with_detail;
    bool is_retried = false;        // after a failed write; the default is to drop the records
    bool is_kept_after_end = true;  // if it is stamped later than the end of the job

    constexpr bool has_csv_file() const {
        return file != nullptr && std::string_view(file).ends_with(".csv");
    }
};

// The rules for CSV columns.
namespace csv_rule {

// The cell is written empty if `holds`. Reading an empty cell leaves the member's default.
struct empty_if {
    bool holds;
};

// The member is a place in run_facts::gpus, and the file holds that GPU's index.
struct gpu_slot {};

// The member is an enum, and the file holds its name.
struct one_of {
    std::span<const std::string_view> names;
};

}  // namespace csv_rule

// No time lies further than this from the start, about 31 years, so sums of times cannot overflow.
constexpr micros max_record_time{1'000'000'000'000'000};

template <typename Duration>
constexpr bool is_record_time(Duration time) {
    return time >= -Duration{max_record_time} && time <= Duration{max_record_time};
}

// The time by which records are ordered. For a record that lasts a while, it is the beginning.
template <typename Record>
nanos time_of(const Record& record) {
    if constexpr (requires { record.time(); }) {
        return record.time();
    } else {
        return record.t;
    }
}

}  // namespace gpumon
