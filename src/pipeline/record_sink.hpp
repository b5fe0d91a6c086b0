// The fan-out: hands each record to every consumer that takes its type.
#pragma once

#include <functional>
#include <vector>

#include "pipeline/record_types.hpp"

namespace gpumon {

// A consumer is any object with an `add(const Record&)` for each type that it wants.
template <typename Consumer, typename Record>
concept consumer_of = requires(Consumer& consumer, const Record& record) {
    consumer.add(record);
};

class record_sink {
public:
    record_sink() = default;
    template <typename... Consumers>
    static record_sink of(Consumers&... consumers) {
        record_sink sink;
        (sink.connect(consumers), ...);
        return sink;
    }

    // The consumer must outlive this sink and its copies.
    template <typename Consumer>
    void connect(Consumer& consumer) {
        record_types::for_each([&]<typename Record>() {
            if constexpr (consumer_of<Consumer, Record>) {
                std::get<handlers<Record>>(handlers_).emplace_back(
                    [&consumer](const Record& record) { consumer.add(record); });
            }
        });
    }

    template <listed_record Record>
    void add(const Record& record) const {
        for (const auto& handle : std::get<handlers<Record>>(handlers_)) handle(record);
    }

private:
    template <typename Record>
    using handlers = std::vector<std::function<void(const Record&)>>;

    record_types::tuple_of<handlers> handlers_;
};

}  // namespace gpumon
