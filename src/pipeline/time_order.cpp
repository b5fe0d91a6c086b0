#include "pipeline/time_order.hpp"

namespace gpumon {

// The source with the earliest record sends for as long as it stays the earliest, so the sources
// are compared once for each run of records rather than once for each record.
void merge_in_time_order(std::span<record_source* const> sources, nanos last,
                         const record_sink& sink) {
    last = std::min(last, record_source::exhausted - nanos{1});
    for (;;) {
        record_source* earliest = nullptr;
        nanos earliest_time = record_source::exhausted;
        nanos run_end = last;
        for (record_source* source : sources) {
            const nanos t = source->next_time();
            if (t < earliest_time) {
                // The source that is displaced comes before this one, and so wins a tie.
                run_end = std::min(run_end, earliest_time - nanos{1});
                earliest = source;
                earliest_time = t;
            } else {
                run_end = std::min(run_end, t);
            }
        }
        if (earliest_time > last) return;
        earliest->send_until(run_end, sink);
    }
}

}  // namespace gpumon
