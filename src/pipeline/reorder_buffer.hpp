// Puts a live run's records into the order in which its recording is read back.
#pragma once

#include <deque>

#include "pipeline/batch.hpp"
#include "pipeline/time_order.hpp"

namespace gpumon {

// Fine power samples arrive up to a second after the rows around them, so every record is held for
// a while. That is what makes a live summary equal to one made from the files.
class reorder_buffer {
public:
    // The period at which power samples are fetched, plus a margin for a slow call.
    static constexpr std::chrono::milliseconds hold{1800};

    // A delayed record that is older than one already released is dropped.
    void add(batch gathered);
    // Sends the records up to time `last`.
    void release(micros last, const record_sink& sink);
    void release_all(const record_sink& sink);

private:
    // The records of one type that are ready to be sent, in time order.
    template <typename Record>
    struct queue final : record_source {
        std::deque<Record> ready;
        sorting_window<Record> window;  // used only for unordered types
        nanos last_sent = nanos::min();

        void add(Record record, nanos released);
        void append(std::vector<Record> sorted);

        nanos next_time() const override {
            return ready.empty() ? exhausted : time_of(ready.front());
        }
        void send_until(nanos last, const record_sink& sink) override {
            for (; next_time() <= last; ready.pop_front()) {
                last_sent = std::max(last_sent, next_time());
                sink.add(ready.front());
            }
        }
    };

    void merge(nanos last, const record_sink& sink);

    record_types::tuple_of<queue> queues_;
};

}  // namespace gpumon
