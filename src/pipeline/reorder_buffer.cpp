#include "pipeline/reorder_buffer.hpp"

#include <array>

namespace gpumon {
namespace {

// A job can send millions of region edges a second. Beyond this many records of one type, the
// oldest are sent ahead of the other types, so that memory stays bounded.
constexpr std::size_t max_held = 100'000;

}  // namespace

template <typename Record>
void reorder_buffer::queue<Record>::add(Record record, nanos released) {
    if constexpr (Record::traits.arrives == arrival::in_order) {
        ready.push_back(std::move(record));
    } else if constexpr (Record::traits.arrives == arrival::unordered) {
        append(window.add(std::move(record)));
    } else if (time_of(record) > released) {
        const auto place = std::partition_point(
            ready.begin(), ready.end(),
            [&](const Record& each) { return time_of(each) <= time_of(record); });
        ready.insert(place, std::move(record));
    }
}

template <typename Record>
void reorder_buffer::queue<Record>::append(std::vector<Record> sorted) {
    for (Record& record : sorted) ready.push_back(std::move(record));
}

void reorder_buffer::add(batch gathered) {
    const nanos released =
        std::apply([](const auto&... each) { return std::max({each.last_sent...}); }, queues_);
    record_types::for_each([&]<typename Record>() {
        for (Record& record : gathered.all<Record>())
            std::get<queue<Record>>(queues_).add(std::move(record), released);
    });
}

void reorder_buffer::merge(nanos last, const record_sink& sink) {
    const auto sources = std::apply(
        [](auto&... each) { return std::array<record_source*, record_types::size>{&each...}; },
        queues_);
    merge_in_time_order(sources, last, sink);
}

void reorder_buffer::release(micros last, const record_sink& sink) {
    merge(last, sink);
    record_types::for_each([&]<typename Record>() {
        if constexpr (Record::traits.arrives != arrival::delayed) {
            auto& ready = std::get<queue<Record>>(queues_).ready;
            for (; ready.size() > max_held; ready.pop_front()) sink.add(ready.front());
        }
    });
}

void reorder_buffer::release_all(const record_sink& sink) {
    std::apply([](auto&... each) { (each.append(each.window.take_rest()), ...); }, queues_);
    merge(nanos::max(), sink);
}

}  // namespace gpumon
