// Lays regions over the GPUs' readings, and keeps a tally for each name.
#pragma once

#include <deque>
#include <unordered_map>

#include "features/regions/region_tally.hpp"

namespace gpumon {

// An edge can be measured only once the samples after it have come, so edges and rows wait here
// until `settle` is called for their time.
class region_meter {
public:
    // Some programs number every range's name. Further names share one tally.
    static constexpr std::size_t max_names = 2048;

    explicit region_meter(std::size_t gpu_count) : gpu_count_(gpu_count) {}

    void add(const region_edge& edge);
    // `follows` is false after a gap.
    void add(const row& sample, bool follows);
    // Whether so many edges wait that those whose samples are overdue should be settled without.
    bool is_crowded() const { return turns_.size() > max_waiting; }
    void settle(nanos until, const std::vector<energy_meter>& meters);

    // The last few to begin, in order.
    std::vector<std::string> last_names() const;
    // Cuts what is open short at `end`. The longest come first.
    std::vector<region_summary> finish(nanos end, const run_facts& run,
                                       const std::vector<energy_meter>& meters) &&;

private:
    static constexpr std::size_t max_waiting = 1'000'000;

    struct open_pass {
        std::uint32_t name;
        nanos began;
    };
    // A name's first pass opens, or its last one closes.
    struct turn {
        nanos t;
        std::uint32_t name;
    };
    struct waiting_row {
        row sample;
        bool follows;
    };

    std::uint32_t number_of(const std::string& name);
    void close(const open_pass& pass, nanos t, bool finished);
    void take_turns(nanos until, const std::vector<energy_meter>& meters);
    void weigh(const waiting_row& next, nanos until);

    std::size_t gpu_count_;
    std::unordered_map<std::string, std::uint32_t> numbers_;
    std::vector<region_tally> tallies_;
    std::vector<std::size_t> depths_;
    std::unordered_map<std::uint64_t, open_pass> open_;
    nanos last_edge_{};
    std::vector<std::uint32_t> last_names_;

    std::deque<turn> turns_;
    std::deque<waiting_row> rows_;
    std::deque<std::pair<nanos, double>> memory_;
    std::vector<std::uint32_t> touched_;  // names with time that no row has been given to
    std::vector<bool> is_touched_;
};

}  // namespace gpumon
