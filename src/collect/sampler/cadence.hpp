// Works out when a query runs next. Times count from the start of the run.
#pragma once

#include <algorithm>
#include <optional>

#include "base/text/units.hpp"

namespace gpumon {

// Returns the first multiple of `period` after `now`. Counting from the start of the run, and not
// from the query's last turn, avoids drift. Missed turns are skipped.
inline micros next_multiple(micros period, micros now) {
    return (std::max(now, micros{}) / period + 1) * period;
}

class cadence {
public:
    cadence(micros period, micros min_gap, std::optional<micros> first_period = {})
        : period_(period), min_gap_(min_gap), first_period_(first_period.value_or(period)) {}

    micros due() const { return due_; }

    // `lead` is how long before each multiple of the period the query should start, so that its
    // readings are ready for the row.
    void ran(micros began, micros ended, micros lead, bool failed) {
        if (!failed) {
            failing_since_.reset();
        } else if (!failing_since_) {
            failing_since_ = began;
        }
        // A failing call can cost fifty times as much as a working call. Waiting for an eighth of
        // the time that the query has been failing makes that cost negligible, yet notices a
        // recovery soon.
        const micros back_off = std::min<micros>((began - failing_since_.value_or(began)) / 8,
                                                 std::chrono::seconds{10});
        const micros period = began < 2 * period_ ? first_period_ : period_;
        lead = std::min(lead, period / 2);
        due_ = std::max(next_multiple(period, began + back_off + lead) - lead, ended + min_gap_);
    }

private:
    micros period_;
    micros min_gap_;
    micros first_period_;
    micros due_{};
    std::optional<micros> failing_since_;
};

}  // namespace gpumon
