// A run while it happens: takes its batches, writes them, and keeps its summary.
#pragma once

#include <functional>

#include "features/summariser.hpp"
#include "pipeline/reorder_buffer.hpp"
#include "recording/writer.hpp"

namespace gpumon {

class live_run : private record_sink {
public:
    using event_listener = std::function<void(const event&)>;

    // Without a `place`, nothing is written.
    live_run(const run_facts& run, destination* place, std::uint64_t max_bytes,
             event_listener listener);

    // `sink` gets the rows and power samples too, in time order.
    void also_feed(record_sink& sink) { other_sink_ = &sink; }

    // Rows that come after this call, and lie past the end, are dropped.
    void ends(const run_end& end);
    void add(batch gathered);
    void add(const event& happened);
    summary finish();

private:
    void on_power(const timed_value& watts) override;
    void on_row(const row& sample) override;
    void on_energy_counter(const timed_value& joules) override;
    void flush();
    void write_totals();

    std::optional<recording_writer> writer_;
    timeline timeline_;
    summariser summariser_;
    event_listener listener_;
    record_sink* other_sink_ = nullptr;
    std::optional<run_end> end_;
    bool has_rows_ = false;
    micros now_{};
    micros totals_due_{};  // on the monotonic clock
};

}  // namespace gpumon
