// Events: the faults, warnings and notes of the run.
#pragma once

#include <vector>

#include "features/feature.hpp"
#include "model/event.hpp"

namespace gpumon {

struct events_feature : feature {
    struct results {
        std::vector<event> events;  // in time order

        static void fields(auto& self, auto visit) { visit("events", self.events); }
    };

    class analyser;
    static std::unique_ptr<pool> make_pool();
    static void describe(const summary& job, document& report);
};

// Whether a report shows the event. A routine one is shown only if it may explain a failure.
inline bool is_worth_showing(const event& happened, std::optional<int> exit_code) {
    const bool may_explain =
        happened.kind == event_kind::suspects || happened.kind == event_kind::cuda_error;
    return prominence_of(happened) != prominence::routine || (may_explain && exit_code != 0);
}

}  // namespace gpumon
