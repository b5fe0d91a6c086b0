// Works out what overlapped what, and for how long, in one sweep through time.
//
// One side of the join is intervals on numbered tracks: passes through each region's name, or the
// ops of each GPU. A track's intervals may nest and overlap, and together they cover it in
// *stretches*. The other side is *windows* that follow one another, such as the time that each row
// describes.
//
// For example, the intervals 2-14, 7-10 and 21-26 make two stretches, 2-14 and 21-26. They overlap
// the windows 0-10, 10-20 and 20-30 for 8, 4 and 5.
//
// Intervals may be added before the windows that they overlap are known.
#pragma once

#include <deque>
#include <optional>
#include <queue>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

class interval_join {
public:
    using track = std::uint32_t;  // numbered densely from 0

    // The start or the end of a stretch.
    struct boundary {
        nanos t;
        track on;
        bool is_start;
    };

    // An interval can be given edge by edge, or whole. Either way, give them in order of time; one
    // that comes late counts only from its track's last boundary on.
    void open(track on, nanos t);
    void close(track on, nanos t);
    void add(track on, nanos begin, nanos end);

    // Sweeps up to `until`, and calls `visit(boundary)` for each boundary on the way.
    void advance(nanos until, auto visit) {
        close_ends_before(until);
        for (; !boundaries_.empty() && boundaries_.front().t <= until; boundaries_.pop_front()) {
            pass(boundaries_.front());
            visit(boundaries_.front());
        }
    }

    // Ends a window at `until`, to which the sweep has just advanced. Calls `visit(track, overlap)`
    // for each track that was covered at some time since the last window ended.
    void end_window(nanos until, auto visit) {
        std::erase_if(in_window_, [&](track on) {
            track_state& state = tracks_[on];
            const nanos covered = state.covered + (until - state.stretch_start.value_or(until));
            visit(on, covered - std::exchange(state.covered_in_earlier_windows, covered));
            state.is_in_window = state.stretch_start.has_value();
            return !state.is_in_window;
        });
    }

    // Calls `visit(track)` for each track that is covered where the sweep stands.
    void for_each_covered(auto visit) const {
        for (const track on : in_window_) {
            if (tracks_[on].stretch_start) visit(on);
        }
    }

    // The boundaries that the sweep has yet to reach.
    std::size_t boundaries_ahead() const { return boundaries_.size(); }
    // Whether no window could have an overlap until another interval is added.
    bool is_empty() const { return boundaries_.empty() && in_window_.empty(); }

private:
    struct track_state {
        // As of the last interval that was added:
        std::size_t depth = 0;
        nanos last_boundary = nanos::min();
        // As of the sweep:
        std::optional<nanos> stretch_start;
        nanos covered{};  // by the stretches that have ended
        nanos covered_in_earlier_windows{};
        bool is_in_window = false;
    };
    using pending_end = std::pair<nanos, track>;

    void add_boundary(track on, nanos t, bool is_start);
    void close_ends_before(nanos t);
    void pass(const boundary& next);

    std::vector<track_state> tracks_;
    std::priority_queue<pending_end, std::vector<pending_end>, std::greater<>> ends_;
    std::deque<boundary> boundaries_;
    std::vector<track> in_window_;
};

}  // namespace gpumon
