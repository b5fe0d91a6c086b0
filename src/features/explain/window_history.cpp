#include "features/explain/window_history.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpumon {
namespace {

constexpr std::ptrdiff_t windows_kept_at_each_end = 24;
constexpr std::ptrdiff_t sums_kept_between = 24;
constexpr std::size_t max_kept_stretches = 500;
constexpr double max_step_disagreement = 0.25;
// A window that holds only part of a step gives that part's stacks a larger share than the whole
// step does. A stack whose share is this many times as large belongs to other work.
constexpr double max_excess_of_stack = 20;
constexpr double min_other_work_share = 0.2;
constexpr double steps_that_must_fit = 3;

bool agree_on_step(const window_sum& one, const window_sum& other) {
    return one.steps > 0 && other.steps > 0 &&
           std::abs(one.launches_per_step() / other.launches_per_step() - 1) <=
               max_step_disagreement;
}

double work_seconds(const window_sum& sum) {
    double seconds = 0;
    for (const auto& [frame, time] : sum.work) seconds += time.time_s;
    return seconds;
}

// The share of a window's work that was launched from stacks that the step hardly has.
double share_outside_step(const window_sum& window, const window_sum& steps) {
    const double window_s = work_seconds(window);
    const double steps_s = work_seconds(steps);
    if (window_s <= 0 || steps_s <= 0) return 0;
    double share = 0;
    for (const auto& [frame, time] : window.work) {
        const auto same = steps.work.find(frame);
        const double in_step = same != steps.work.end() ? same->second.time_s / steps_s : 0;
        if (time.time_s / window_s > max_excess_of_stack * in_step) share += time.time_s / window_s;
    }
    return share >= min_other_work_share ? share : 0;
}

// A window that disagrees about the step was either too short for it, or fell in other work.
void set_apart_from_step(window_sum& window, const window_sum& steps) {
    const double other = share_outside_step(window, steps);
    window.other_work_s = other * std::min(window.busy.total_s(), window.observed_s);
    window.other_work_launches = other * window.launches;
    window.other_work_waits = other * window.wait_count();
    // This is the window's true length, whatever its weight.
    const double length_s = to_seconds(window.span.length());
    if (window.steps == 0 && length_s * steps.steps >= steps_that_must_fit * steps.stepped_s)
        window.stepless_s = window.observed_s;
    window.steps = window.stepped_s = window.stepped_launches = window.slow_steps_s = 0;
    window.step_s = {};
}

window_sum add_up_windows(const std::vector<window_sum>& windows) {
    window_sum total;
    for (const window_sum& each : windows) total.merge(each);
    return total;
}

window_sum sum_with_one_step(std::vector<window_sum> windows) {
    if (windows.empty()) return {};
    const auto support = [&](const window_sum& one) {
        double seconds = 0;
        for (const window_sum& other : windows)
            seconds += agree_on_step(one, other) ? other.stepped_s : 0;
        return seconds;
    };
    const window_sum typical = *std::ranges::max_element(windows, {}, support);
    window_sum steps;
    for (const window_sum& each : windows) {
        if (agree_on_step(each, typical)) steps.merge(each);
    }
    for (window_sum& each : windows) {
        if (!agree_on_step(each, typical)) set_apart_from_step(each, steps);
    }
    return add_up_windows(windows);
}

// How long a stretch's launches would have taken at the pace of the windows beside it.
double seconds_at_traced_pace(const untraced_stretch& stretch) {
    return stretch.launches * (stretch.sides[0].launch_s + stretch.sides[1].launch_s) / 2;
}

// A window without steps may have met a stall that never came again. The count of launches shows
// how much time the job lost in the stretch around it, which bounds the window's weight.
double max_time_stood_for(const window_sum& window, const window_sum& all,
                          const std::vector<untraced_stretch>& stretches) {
    const auto around = std::ranges::find_if(stretches, [&](const untraced_stretch& each) {
        return each.span.overlap_with(window.span) == window.span.length();
    });
    if (window.steps > 0 || all.steps == 0 || around == stretches.end() || stretches.size() < 2)
        return INFINITY;
    const double lost_share =
        1 - window.launches * all.stepped_s / all.stepped_launches / window.observed_s;
    if (lost_share <= 0) return INFINITY;
    double untraced_pace = 1;  // against the traced pace, in the quickest stretch
    for (const untraced_stretch& each : stretches) {
        untraced_pace =
            std::min(untraced_pace, to_seconds(each.span.length()) / seconds_at_traced_pace(each));
    }
    return (to_seconds(around->span.length()) - untraced_pace * seconds_at_traced_pace(*around)) /
           lost_share;
}

}  // namespace

void window_history::note_marks(const window_digest& digest, const window_sum& sum) {
    const auto length = [](micros from, micros until) {
        return std::max(to_seconds(until - from), 0.0);
    };
    if (!digest.first_mark || !digest.last_mark || sum.steps == 0 || sum.numbered_launches == 0) {
        if (last_) last_->traced_since_s += length(digest.traced_from, digest.traced_until);
        return;
    }
    double working_s = sum.observed_s;
    for (const auto& [key, time] : sum.idle) working_s -= key.is_pause ? time.time_s : 0;
    const window_end end{digest.pid,
                         *digest.last_mark,
                         {sum.span, working_s / sum.numbered_launches},
                         length(digest.last_mark->t, digest.traced_until)};
    const std::optional<window_end> before = std::exchange(last_, end);
    const launch_mark& first = *digest.first_mark;
    if (!before || before->pid != digest.pid || untraced_.size() >= max_kept_stretches ||
        first.counts_calls != before->mark.counts_calls || first.number <= before->mark.number ||
        first.t <= before->mark.t)
        return;
    untraced_.push_back({{before->mark.t, first.t},
                         static_cast<double>(first.number - before->mark.number),
                         {before->pace, end.pace},
                         before->traced_since_s + length(digest.traced_from, first.t)});
}

// Windows that are close together stand for about as much time each, so merging them loses little.
void window_history::merge_closest_sums() {
    auto best = sums_.begin() + windows_kept_at_each_end;
    const auto merged_length = [](auto first) { return first[1].span.end - first->span.begin; };
    for (auto each = best; each + 1 < sums_.end() - windows_kept_at_each_end; ++each) {
        if (merged_length(each) < merged_length(best)) best = each;
    }
    best->merge(best[1]);
    sums_.erase(best + 1);
}

void window_history::add(const window_digest& digest) {
    window_sum sum = window_sum::of(digest);
    ++coverage_.windows;
    coverage_.observed_s += sum.observed_s;
    pid_ = digest.pid;
    if (traced_.size() < max_kept_stretches)
        traced_.push_back({digest.traced_from, digest.traced_until});
    note_marks(digest, sum);
    sums_.push_back(std::move(sum));
    if (std::ssize(sums_) > 2 * windows_kept_at_each_end + sums_kept_between) merge_closest_sums();
}

nanos window_history::last_rest() const {
    return sums_.size() < 2 ? nanos{} : sums_.back().span.begin - sums_.end()[-2].span.end;
}

std::vector<window_sum> window_history::sums_in(time_interval loop) const {
    std::vector<window_sum> inside;
    for (const window_sum& each : sums_) {
        if (is_mostly_in(each.span, loop)) inside.push_back(each);
    }
    return inside;
}

window_sum window_history::within(time_interval loop, bool do_all_agree) const {
    return do_all_agree ? add_up_windows(sums_in(loop)) : sum_with_one_step(sums_in(loop));
}

window_sum window_history::sample_of(time_interval loop) const {
    std::vector<window_sum> windows = sums_in(loop);
    const window_sum all = sum_with_one_step(windows);
    std::vector<double> stands_for_s;
    double all_s = 0;
    double observed_s = 0;
    nanos from = loop.begin;
    for (std::size_t i = 0; i < windows.size(); ++i) {
        const time_interval own = windows[i].span;
        const nanos until =
            i + 1 < windows.size() ? own.end + (windows[i + 1].span.begin - own.end) / 2 : loop.end;
        const double nearest_s = to_seconds(until - std::exchange(from, until));
        stands_for_s.push_back(
            std::max(std::min(nearest_s, max_time_stood_for(windows[i], all, untraced_)),
                     windows[i].observed_s));
        all_s += stands_for_s.back();
        observed_s += windows[i].observed_s;
    }
    for (std::size_t i = 0; i < windows.size(); ++i)
        windows[i].scale(stands_for_s[i] / all_s * observed_s / windows[i].observed_s);
    return sum_with_one_step(std::move(windows));
}

}  // namespace gpumon
