// Joins the passes through regions with the GPUs' readings, and keeps a tally for each name.
#pragma once

#include <deque>
#include <unordered_map>

#include "analysis/interval_join.hpp"
#include "analysis/name_budget.hpp"
#include "features/regions/region_tally.hpp"
#include "features/run_state.hpp"

namespace gpumon {

// Each name is a track of the interval join, and each row is a window. The energy at an edge is
// known only once the power samples after it have come, so edges and rows wait for `settle`.
class regions_feature::analyser {
public:
    // Some programs put a number in every range's name. Further names share one tally.
    static constexpr std::size_t max_names = 2048;

    void add(const region_edge& edge, const run_state& state);
    // In a restricted report, a row outside the selected time may describe a pass inside it.
    void observe(const row& sample, const run_state& state);
    void settle(nanos until, const run_state& state);
    void finish(summary& run, const run_state& state) const;

private:
    using track = interval_join::track;

    struct open_pass {
        track name;
        std::optional<nanos> began;  // absent while the pass is paused
        nanos earlier{};             // its time before the last pause
    };
    struct waiting_row {
        row sample;
        bool follows_hole;
    };

    track track_of(const std::string& name, const run_state& state);
    void close(const open_pass& pass, nanos t, bool is_finished);
    void sweep(nanos until, const run_state& state);

    std::unordered_map<std::string, track> tracks_;
    name_budget names_{max_names};
    name_budget library_names_{max_names};
    std::vector<region_tally> tallies_;                  // by track
    std::unordered_map<std::uint64_t, open_pass> open_;  // by the pass's number
    nanos last_edge_{};
    std::vector<track> last_to_begin_;

    interval_join join_;
    std::deque<waiting_row> rows_;
    std::deque<std::pair<nanos, double>> memory_;  // the bytes in use on the fullest GPU
};

}  // namespace gpumon
