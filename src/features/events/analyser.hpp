// Keeps a run's events. Whoever raises an event limits how often, so they are few.
#pragma once

#include "features/run_state.hpp"
#include "features/summary.hpp"

namespace gpumon {

class events_feature::analyser {
public:
    void add(const event& happened, const run_state& /*state*/) { events_.push_back(happened); }

    void finish(summary& run, const run_state& /*state*/) const {
        run.events = events_;
        // A reader's remarks on a file come after the file's own records.
        std::ranges::stable_sort(run.events, {}, &event::t);
    }

private:
    std::vector<event> events_;
};

}  // namespace gpumon
