// Feeds a sink on a second core, so that reading a recording and analysing it overlap.
#pragma once

#include <future>

#include "pipeline/record_sink.hpp"

namespace gpumon {

// The records keep their order. What a consumer throws comes out of a later call.
class threaded_sink {
public:
    explicit threaded_sink(const record_sink& sink) : sink_(sink) {}

    template <listed_record Record>
    void add(const Record& record) {
        std::get<buffer<Record>>(filling_.buffers).next() = record;
        constexpr auto type = static_cast<std::uint8_t>(record_types::index_of<Record>);
        if (filling_.runs.empty() || filling_.runs.back().type != type)
            filling_.runs.push_back({type});
        ++filling_.runs.back().count;
        filling_.bytes += bytes_of(record);
        if (filling_.bytes >= chunk_bytes) hand_over();
    }

    // Returns once the sink has taken every record.
    void finish();

private:
    static constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

    // Its items are overwritten rather than freed, which keeps their allocations.
    template <typename Record>
    struct buffer {
        std::vector<Record> items;
        std::size_t used = 0;

        Record& next() { return used++ < items.size() ? items[used - 1] : items.emplace_back(); }
    };

    // Consecutive records of one type.
    struct run {
        std::uint8_t type;
        std::uint32_t count = 0;
    };

    // The records that are handed to the other thread at one time.
    struct alignas(64) chunk {
        record_types::tuple_of<buffer> buffers;
        std::vector<run> runs;
        std::size_t bytes = 0;

        void empty_into(const record_sink& sink);
    };

    template <typename Record>
    static std::size_t bytes_of(const Record& record) {
        std::size_t bytes = sizeof record;
        if constexpr (!std::is_trivially_copyable_v<Record>) {
            Record::fields(record, [&](const char*, const auto& member, auto...) {
                if constexpr (requires { member.data(); })
                    bytes += member.size() * sizeof member[0];
            });
        }
        return bytes;
    }
    void hand_over();

    const record_sink& sink_;
    chunk filling_;
    chunk emptying_;
    std::future<void> emptied_;  // declared last, since its destructor waits for the thread
};

}  // namespace gpumon
