// The one order in which analysers see records, whether a run is live or read from its files.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "pipeline/record_sink.hpp"

namespace gpumon {

// A stream of records that is in time order: a queue of a live run, or a file.
class record_source {
public:
    static constexpr nanos exhausted = nanos::max();

    virtual ~record_source() = default;
    // The time of the next record, or `exhausted`.
    virtual nanos next_time() const = 0;
    // Sends records for as long as their times are at most `last`.
    virtual void send_until(nanos last, const record_sink& sink) = 0;
};

// Sends the sources' records up to time `last`, earliest first. Of equal times, the record of the
// earlier source goes first.
void merge_in_time_order(std::span<record_source* const> sources, nanos last,
                         const record_sink& sink);

// Sorts a stream of `arrival::unordered` records in bounded memory. It counts records and reads no
// clock, so a live run and its file come out in the same order. A record that is more than
// `capacity` records late stays out of order.
template <typename Record>
class sorting_window {
public:
    static constexpr std::size_t capacity = 65'536;

    // Usually returns nothing. Now and then it returns the earliest `capacity` records.
    std::vector<Record> add(Record record) {
        held_.push_back(std::move(record));
        if (held_.size() < 2 * capacity) return {};
        sort();
        const auto middle = held_.begin() + capacity;
        std::vector<Record> earliest(std::move_iterator(held_.begin()), std::move_iterator(middle));
        held_.erase(held_.begin(), middle);
        return earliest;
    }

    std::vector<Record> take_rest() {
        sort();
        return std::exchange(held_, {});
    }

private:
    void sort() {
        const auto is_earlier = [](const Record& a, const Record& b) {
            return time_of(a) < time_of(b);
        };
        if (!std::is_sorted(held_.begin(), held_.end(), is_earlier))
            std::stable_sort(held_.begin(), held_.end(), is_earlier);
    }

    std::vector<Record> held_;
};

}  // namespace gpumon
