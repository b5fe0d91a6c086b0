// Turns the job's raw markers into a run's records, in time order and with each end matched to its
// beginning.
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

    // Finds the processes that have died with regions open, which the next `take` cuts short. Call
    // this before collecting the markers, so that none of theirs can still be on its way.
    void notice_deaths();
    batch take(marker_batch found);
    // Ends the run at `end`. Regions that are still open are cut short, and later edges are
    // dropped.
    batch take_last(marker_batch found, micros end);

    std::int64_t lost() const { return static_cast<std::int64_t>(lost_ & INT64_MAX); }

private:
    struct open_pass {
        std::uint64_t number;
        int pid;
        bool ends_with_process;
    };

    void sort_into(batch& out, marker_batch found, nanos end);
    void begin(raw_marker& marker, nanos t, batch& out);
    void end(const raw_marker& marker, nanos t, batch& out);
    template <typename Predicate>
    void cut_short(batch& out, Predicate applies);
    void count_lost(std::uint64_t count, batch& out);

    nanos origin_;
    nanos sorted_until_{};
    std::vector<raw_marker> too_new_;
    std::unordered_multimap<std::uint64_t, open_pass> open_;  // by token
    // the pass numbers of detached regions
    std::multimap<std::string, std::uint64_t> open_by_name_;
    std::vector<int> dead_;
    std::uint64_t passes_ = 0;
    std::uint64_t lost_ = 0;
    bool has_reported_stray_end_ = false;
};

}  // namespace gpumon
