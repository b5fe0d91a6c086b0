#include "pipeline/threaded_sink.hpp"

namespace gpumon {

void threaded_sink::chunk::empty_into(const record_sink& sink) {
    const auto rewind = [&] { std::apply([](auto&... each) { ((each.used = 0), ...); }, buffers); };
    rewind();
    for (const run& next : runs) {
        record_types::for_each([&]<typename Record>() {
            if (next.type != record_types::index_of<Record>) return;
            auto& records = std::get<buffer<Record>>(buffers);
            for (std::uint32_t i = 0; i < next.count; ++i) sink.add(records.next());
        });
    }
    rewind();
    runs.clear();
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
