// A run in progress. It takes the sampler's batches, writes them, and keeps the summary.
#pragma once

#include <functional>

#include "features/summariser.hpp"
#include "pipeline/reorder_buffer.hpp"
#include "recording/writer.hpp"

namespace gpumon {

class live_run {
public:
    using event_listener = std::function<void(const event&)>;

    // Without a `place`, nothing is written.
    live_run(const run_facts& run, destination* place, std::uint64_t max_bytes,
             event_listener listener);

    live_run(const live_run&) = delete;
    live_run& operator=(const live_run&) = delete;

    // The consumer gets the records too, in time order.
    void also_feed(auto& consumer) { in_time_order_.connect(consumer); }

    // From this call on, rows and other samples that lie past the end are dropped.
    void ends(const run_end& end);
    void add(batch gathered);
    void add(const event& new_event);
    summary finish();

private:
    // Writes the records whose files must be in time order, as the reorder buffer releases them.
    struct delayed_writer {
        recording_writer* writer;

        template <typename Record>
        requires(Record::traits.arrives == arrival::delayed) void add(const Record& record) const {
            writer->add(record);
        }
    };

    void take(batch gathered);
    void flush();
    void write_totals();

    std::optional<recording_writer> writer_;
    delayed_writer delayed_writer_{};
    reorder_buffer reorder_;
    summariser summariser_;
    rank_summary rank_;
    event_listener listener_;
    record_sink in_time_order_;
    std::optional<run_end> end_;
    bool has_rows_ = false;
    micros now_{};
    micros totals_due_{};  // on the monotonic clock
};

}  // namespace gpumon
