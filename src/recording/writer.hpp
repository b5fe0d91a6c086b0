// Writes a run's records to its table and folder, within the space that it may take.
#pragma once

#include <deque>
#include <unordered_set>

#include "recording/line_file.hpp"
#include "recording/record_line.hpp"
#include "recording/space_budget.hpp"
#include "recording/table_format.hpp"

namespace gpumon {

// A failed write never throws: it costs records, and becomes an event.
class recording_writer {
public:
    // Replaces the recording at `place`.
    recording_writer(destination& place, const run_facts& run, std::uint64_t max_bytes);

    void add(const row& sample);
    void add(const message& job_message);
    // A pass whose beginning is on record gets its end too, even past the size limit. Otherwise
    // readers would take the pass to last until the end of the run.
    void add(const region_edge& edge);
    template <listed_record Record>
    void add(const Record& record) {
        if constexpr (Record::traits.file != nullptr) append(record);
    }
    void ends(const run_end& end);
    // Promises that no more rows will come before `t`. A message's line is held back until then, so
    // that the table stays in time order.
    void no_rows_before(micros t);

    // Writes what is pending. Returns an event for each kind of trouble that has not been reported
    // yet.
    std::vector<event> flush(micros now);

    // Whether records were left out, so that totals can no longer be worked out from the files.
    bool is_reduced() const { return reduced_; }
    void write_totals(const std::string& json);

private:
    struct record_output {
        record_traits traits;
        line_file file;
        bool is_stopped = false;  // by size_policy::stop_with_detail
    };

    // Returns whether the record had room.
    template <typename Record>
    bool append(const Record& record) {
        record_output& output = *outputs_[record_types::index_of<Record>];
        if (!has_room(output, time_of(record))) return false;
        append_line(output.file.pending(), record, gpu_indices_);
        return true;
    }
    bool has_room(record_output& output, nanos t);
    std::uint64_t size() const;
    allowance check_allowance(micros t);
    void look_at_disk(micros now);
    void fail(micros now, std::string text);

    destination& place_;
    gpu_indices gpu_indices_;
    table_format format_;
    space_budget budget_;
    line_file table_;
    line_file run_;
    line_file devices_;
    // In the order of record_types, and absent for a type that has no file.
    std::array<std::optional<record_output>, record_types::size> outputs_;

    std::unordered_set<std::uint64_t> open_passes_;  // begun in the file, and not yet ended there
    std::deque<message> waiting_;
    std::uint64_t waiting_bytes_ = 0;
    micros table_time_{};
    micros wall_offset_;  // from our times to the wall clock's

    std::uint64_t rows_offered_ = 0;
    std::uint64_t rows_written_ = 0;
    std::uint64_t rows_pending_ = 0;
    std::optional<micros> disk_seen_at_;
    std::vector<event> troubles_;
    bool reduced_ = false;
    bool has_warned_of_detail_ = false;
    bool has_warned_of_thinning_ = false;
    bool has_warned_of_failure_ = false;
};

}  // namespace gpumon
