#include "features/explain/collector/window_schedule.hpp"

#include <algorithm>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// This and `usual_window_period` double with the windows' length. Together they trace 8% of the
// first minute, which costs a graph of tiny kernels just under 5%.
constexpr micros early_period = 1s;
// A run without other ranks need not wait for a whole second to come round.
constexpr micros lone_early_grid = 250ms;
constexpr micros rest_between_windows = 500ms;
// CUPTI needs about a core to decode the counters as fast as they come, which is most of what a
// window costs us. So after the early windows, only one in so many has them.
constexpr int windows_per_one_with_counters = 3;

// Each doubling of a run's age gets at most this many windows and bytes. Thirty years are 24
// doublings of a minute, so the windows never take more than 130 MB.
constexpr int windows_per_doubling = 64;
constexpr double bytes_per_doubling = 5e6;
constexpr micros youngest_age = 60s;
constexpr std::size_t max_early_bytes = 2'000'000;

// Work after so long a pause may be a new part of the job, such as the loop after compiling.
constexpr micros long_pause = 2s;

}  // namespace

micros window_schedule::min_rest() const {
    return settings_.rapid_length ? 10ms : rest_between_windows;
}

micros window_schedule::length() const {
    if (settings_.rapid_length) return *settings_.rapid_length;
    return is_crowded_ && doublings_ == 0 ? crowded_length : usual_length * (1 << doublings_);
}

bool window_schedule::is_early() const { return early_left_ > 0 && total_bytes_ < max_early_bytes; }

micros window_schedule::period(micros now) const {
    if (settings_.rapid_length) return 2 * *settings_.rapid_length;
    if (is_early()) return early_period * (1 << doublings_);
    const double age = to_seconds(std::max(now - first_begin_.value_or(now), youngest_age));
    const double thinned =
        age * std::max(1.0 / windows_per_doubling, usual_bytes_ / bytes_per_doubling);
    micros period = usual_window_period;
    while (to_seconds(period) < thinned) period *= 2;
    // A longer window has no larger digest, but the same share of the time.
    return period * (1 << doublings_);
}

micros window_schedule::next_on_grid(micros period, micros earliest) const {
    const micros past = (settings_.start_wall + earliest) % period;
    return past == micros{} ? earliest : earliest - past + period;
}

void window_schedule::saw_work(micros t) {
    if (last_work_ && t - *last_work_ >= long_pause && windows_with_steps_ < 2 * early_windows &&
        fresh_starts_left_ > 0) {
        --fresh_starts_left_;
        fresh_start_ = t;
        early_left_ = early_windows;
        doublings_ = 0;
        is_crowded_ = false;
    }
    last_work_ = std::max(t, last_work_.value_or(t));
}

std::optional<window_notice> window_schedule::next(micros now) {
    const micros spacing = period(now);
    if (!last_work_ || now - *last_work_ > std::max(spacing, early_period)) return std::nullopt;
    micros earliest = now + min_lead;
    if (last_end_) earliest = std::max(earliest, *last_end_ + min_rest());
    micros grid = spacing;
    if (is_early() && !settings_.has_other_ranks && !settings_.rapid_length) {
        grid = lone_early_grid;
        if (last_end_) earliest = std::max(earliest, *last_end_ + spacing - length());
    }
    const micros begin = next_on_grid(grid, earliest);
    if (begin > now + max_lead) return std::nullopt;
    bool has_counters = true;
    if (is_early()) {
        --early_left_;
        last_early_begin_ = begin;
    } else {
        // A crowded window's kernels are too brief for the counters to tell apart.
        has_counters = !is_crowded_ && later_windows_++ % windows_per_one_with_counters == 0;
    }
    if (!first_begin_) first_begin_ = begin;
    last_end_ = begin + length();
    return window_notice{begin, *last_end_, has_counters};
}

void window_schedule::add_result(const window_notice& window, const window_result& result) {
    using outcome = window_result::outcome;
    total_bytes_ += result.bytes;
    // Windows that find nothing must not make room for large ones.
    usual_bytes_ = std::max(static_cast<double>(result.bytes), 0.9 * usual_bytes_);
    if (window.begin < fresh_start_) return;

    is_crowded_ = result.found == outcome::crowded;
    const bool has_present_length = window.end - window.begin == length();
    if (result.found >= outcome::steps) {
        windows_with_steps_ = std::min(windows_with_steps_ + 1, 2 * early_windows);
        if (result.found >= outcome::many_steps && has_present_length && doublings_ > 0)
            --doublings_;
        return;
    }
    if (result.found == outcome::no_step && has_present_length && !result.was_full)
        doublings_ = std::min(doublings_ + 1, max_doublings);
    int& refunds_left =
        result.found == outcome::little_work ? idle_refunds_left_ : stepless_refunds_left_;
    if (window.begin <= last_early_begin_ && refunds_left > 0) {
        --refunds_left;
        ++early_left_;
    }
}

}  // namespace gpumon
