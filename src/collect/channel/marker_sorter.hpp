// Turns what the job said into a run's records: in time order, and with ends matched to beginnings.
#pragma once

#include <map>
#include <unordered_map>

#include "collect/channel/raw_marker.hpp"
#include "pipeline/batch.hpp"

namespace gpumon {

class marker_sorter {
public:
    // `origin` is the start of the run on the monotonic clock.
    explicit marker_sorter(micros origin) : origin_(origin) {}

    // Call it before a look. The next `take` cuts short what these processes had left open.
    void notice_deaths();
    batch take(marker_batch found);
    // The run is over at `end`: what is still open is cut short, and what came later is dropped.
    batch take_last(marker_batch found, micros end);

    std::int64_t lost() const { return static_cast<std::int64_t>(lost_ & INT64_MAX); }

private:
    struct open_pass {
        std::uint64_t number;
        int pid;
        bool mortal;
    };

    void sort_into(batch& out, marker_batch found, nanos end);
    void begin(note& said, nanos t, batch& out);
    void end(const note& said, nanos t, batch& out);
    template <typename Predicate>
    void cut_short(batch& out, Predicate applies);
    void lose(std::uint64_t count, batch& out);

    nanos origin_;
    nanos sorted_until_{};
    std::vector<note> too_new_;
    std::unordered_multimap<std::uint64_t, open_pass> open_;  // by token
    std::multimap<std::string, std::uint64_t> open_by_name_;  // the detached ones' numbers
    std::vector<int> dead_;
    std::uint64_t passes_ = 0;
    std::uint64_t lost_ = 0;
    bool told_stray_end_ = false;
};

}  // namespace gpumon
