// The steady state: the part of a run that repeats, between its start-up and its shutdown. Reports
// call it the loop.
#pragma once

#include <string>

#include "analysis/interval_set.hpp"
#include "features/feature.hpp"
#include "features/steady/load_timeline.hpp"

namespace gpumon {

// The step that the loop repeats. Only a trace shows it.
struct step_summary {
    std::int64_t count = 0;
    double median_s = 0;
    double mean_s = 0;  // with the loop's pauses shared out among the steps
    // These three are absent if the slowest steps may be of tracing's own making.
    std::optional<double> p99_s = {};
    std::optional<double> max_s = {};
    std::optional<double> slow_share = {};  // of the steps: those over 1.5 times the median
    bool is_estimated = false;

    static void fields(auto& self, auto visit) {
        visit("count", self.count);
        visit("median_s", self.median_s);
        visit("p99_s", self.p99_s);
        visit("mean_s", self.mean_s);
        visit("max_s", self.max_s);
        visit("slow_share", self.slow_share);
        visit("estimated", self.is_estimated);
    }
};

struct steady_state {
    micros t{};
    micros duration{};
    std::optional<step_summary> step = {};
    // The energy and the power are summed over the GPUs, and the rest are means.
    std::optional<double> energy_j = {};
    std::optional<double> mean_power_w = {};
    std::optional<double> util = {};
    std::optional<double> sm_active = {};
    std::optional<double> tensor_active = {};
    std::optional<double> dram_active = {};

    time_interval interval() const { return {t, t + duration}; }

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("duration_s", self.duration);
        visit("step", self.step);
        visit("energy_j", self.energy_j);
        visit("mean_power_w", self.mean_power_w);
        visit("util", self.util);
        visit("sm_active", self.sm_active);
        visit("tensor_active", self.tensor_active);
        visit("dram_active", self.dram_active);
    }
};

namespace time_kind {
constexpr const char* startup = "startup";
constexpr const char* busy = "busy";
// With a trace, these four take the place of `busy`.
constexpr const char* kernels = "kernels";
constexpr const char* copies = "copies";
constexpr const char* communication = "communication";
constexpr const char* waiting_for_ranks = "waiting_for_ranks";
constexpr const char* idle = "idle";
constexpr const char* shutdown = "shutdown";
}  // namespace time_kind

// One kind of time. Together they make up the run.
struct time_share {
    std::string kind;
    double time_s = 0;
    std::optional<double> energy_j = {};
    bool is_estimated = false;

    static void fields(auto& self, auto visit) {
        visit("kind", self.kind);
        visit("time_s", self.time_s);
        visit("energy_j", self.energy_j);
        visit("estimated", self.is_estimated);
    }
};

struct steady_feature : feature {
    struct results {
        std::optional<steady_state> steady;
        std::vector<time_share> time;
        // These two are of a single recording, for later features, and are not in the JSON.
        load_timeline load;
        std::optional<time_interval> work;  // from the loop's first work to its last

        // 0 if there is no time of that kind.
        double seconds_in(std::string_view kind) const;
        // The loop's busy time, whether or not a trace has split it.
        double busy_seconds() const;

        static void fields(auto& self, auto visit) {
            visit("steady", self.steady);
            visit("time", self.time);
        }
    };

    class analyser;
    static std::unique_ptr<pool> make_pool();
    static void describe(const summary& job, document& report);
};

// Works out `steady` and `time` from `load`, for a loop with these bounds or for none.
void set_loop(summary& run, std::optional<time_interval> loop);

// Scales the energies so that they add up to `total_j`, and sorts by time, largest first.
void finish_time_shares(std::vector<time_share>& shares, std::optional<double> total_j);

}  // namespace gpumon
