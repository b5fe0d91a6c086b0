// Writes a run's records to its table and folder, within the space that it may take.
#pragma once

#include <deque>

#include "recording/line_file.hpp"
#include "recording/space_budget.hpp"
#include "recording/table_format.hpp"

namespace gpumon {

// Never throws for a failed write: that costs records, and is an event.
class recording_writer final : public record_sink {
public:
    // Replaces the recording at `place`.
    recording_writer(destination& place, const run_facts& run, std::uint64_t max_bytes);

    void on_row(const row& sample) override;
    void on_power(const timed_value& watts) override;
    void on_energy_counter(const timed_value& joules) override;
    void on_event(const event& happened) override;
    void on_message(const message& said) override;
    void on_region(const region_edge& edge) override;
    void on_operation(const operation& defined) override;
    void on_activity(const activity& done) override;
    void on_counters(const counter_sample& sample) override;
    void on_end(const run_end& end);
    // A message's row waits for the rows before it, until this says that there are no more.
    void no_rows_before(micros t);

    // Writes what is pending, and returns what went wrong for the first time.
    std::vector<event> flush(micros now);

    // Whether records were left out, so that totals can no longer be worked out from the files.
    bool is_reduced() const { return reduced_; }
    void write_totals(const std::string& json);

private:
    std::uint64_t size() const;
    allowance check_allowance(micros t);
    void append_timed(line_file& file, const timed_value& reading);
    void look_at_disk(micros now);
    void fail(micros now, std::string text);

    destination& place_;
    std::vector<int> gpu_indices_;
    table_format format_;
    space_budget budget_;
    line_file table_;
    line_file run_;
    line_file devices_;
    line_file events_;
    line_file power_;
    line_file energy_;
    line_file messages_;
    line_file regions_;
    // These are made only if they get a line.
    line_file operations_;
    line_file trace_;
    line_file counters_;

    std::deque<message> waiting_;
    std::uint64_t waiting_bytes_ = 0;
    micros table_time_{};
    micros wall_offset_;  // from our times to the wall clock's
    bool regions_stopped_ = false;

    std::uint64_t rows_offered_ = 0;
    std::uint64_t rows_written_ = 0;
    std::uint64_t rows_pending_ = 0;
    std::optional<micros> disk_seen_at_;
    std::vector<event> troubles_;
    bool reduced_ = false;
    bool told_detail_ = false;
    bool told_thinning_ = false;
    bool told_failure_ = false;
};

}  // namespace gpumon
