// Limits: what held the GPUs back, as far as their sensors show, in the run and in each phase.
#pragma once

#include "analysis/findings/finding.hpp"
#include "features/feature.hpp"

namespace gpumon {

// A stretch of the run in which the GPUs mostly did one thing.
struct phase {
    static constexpr const char* no_readings = "no_readings";

    micros t{};
    micros duration{};
    std::string limit;  // that thing: a finding's id, `undecided_id` or `no_readings`
    verdict judged;

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("duration_s", self.duration);
        visit("limit", self.limit);
        verdict::fields(self.judged, visit);
    }
};

struct limits_feature : feature {
    struct results {
        std::vector<phase> phases;

        static void fields(auto& self, auto visit) { visit("phases", self.phases); }
    };

    class analyser;
    // It pools the findings of every feature.
    static std::unique_ptr<pool> make_pool();
    static void describe(const summary& job, document& report);
};

}  // namespace gpumon
