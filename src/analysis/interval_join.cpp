#include "analysis/interval_join.hpp"

#include <algorithm>

namespace gpumon {

void interval_join::add_boundary(track on, nanos t, bool is_start) {
    nanos& last = tracks_[on].last_boundary;
    last = std::max(last, t);
    boundaries_.push_back({last, on, is_start});
}

void interval_join::open(track on, nanos t) {
    if (on >= tracks_.size()) tracks_.resize(on + 1);
    if (tracks_[on].depth++ == 0) add_boundary(on, t, true);
}

void interval_join::close(track on, nanos t) {
    if (--tracks_.at(on).depth == 0) add_boundary(on, t, false);
}

void interval_join::add(track on, nanos begin, nanos end) {
    close_ends_before(begin);
    open(on, begin);
    ends_.emplace(end, on);
}

// An interval that ends at `t` stays open, so that one which begins at `t` continues its stretch.
void interval_join::close_ends_before(nanos t) {
    for (; !ends_.empty() && ends_.top().first < t; ends_.pop())
        close(ends_.top().second, ends_.top().first);
}

void interval_join::pass(const boundary& next) {
    track_state& state = tracks_[next.on];
    if (next.is_start) {
        state.stretch_start = next.t;
    } else {
        state.covered += next.t - *std::exchange(state.stretch_start, std::nullopt);
    }
    if (!std::exchange(state.is_in_window, true)) in_window_.push_back(next.on);
}

}  // namespace gpumon
