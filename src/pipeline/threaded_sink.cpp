#include "pipeline/threaded_sink.hpp"

namespace gpumon {

void threaded_sink::on_row(const row& sample) {
    add(kind::row, filling_.rows, sample, sample.gpus.size() * sizeof(readings));
}

void threaded_sink::load::empty_into(record_sink& sink) {
    rewind();
    for (const kind next : order) {
        switch (next) {
            case kind::power: sink.on_power(values.next()); break;
            case kind::row: sink.on_row(rows.next()); break;
            case kind::energy: sink.on_energy_counter(values.next()); break;
            case kind::message: sink.on_message(messages.next()); break;
            case kind::region: sink.on_region(edges.next()); break;
            case kind::event: sink.on_event(events.next()); break;
            case kind::operation: sink.on_operation(operations.next()); break;
            case kind::activity: sink.on_activity(activities.next()); break;
            case kind::counters: sink.on_counters(counters.next()); break;
        }
    }
    rewind();
    order.clear();
    bytes = 0;
}

void threaded_sink::hand_over() {
    if (emptied_.valid()) emptied_.get();
    std::swap(filling_, emptying_);
    // Where no thread can be started, this runs inside `get`.
    emptied_ = std::async([this] { emptying_.empty_into(sink_); });
}

void threaded_sink::finish() {
    if (emptied_.valid()) emptied_.get();
    filling_.empty_into(sink_);
}

}  // namespace gpumon
