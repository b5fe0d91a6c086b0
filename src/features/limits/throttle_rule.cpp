// The rule for the finding `throttled`.
#include <algorithm>
#include <map>

#include "analysis/findings/catalogue.hpp"
#include "features/limits/rules.hpp"

namespace gpumon {
namespace {

// A power cap that costs less of the time than this is not worth a finding.
constexpr double min_time_lost = 0.02;

struct throttled_group {
    std::vector<int> gpus;
    gpu_health health;
    double total_s = 0;
    double loop_s = 0;
    double in_loop_s = 0;  // throttled
};

// hw_slowdown comes together with the reason for it, which is later in the list and wins a tie.
std::size_t main_reason(const gpu_health& health) {
    const auto longest = std::max_element(health.reason_s.rbegin(), health.reason_s.rend());
    return static_cast<std::size_t>(health.reason_s.rend() - longest - 1);
}

}  // namespace

void add_throttling(verdict& out, const history_slice& history, const std::vector<device>& gpus,
                    const history_slice* loop) {
    // GPUs are grouped by reason, and by their clock to about a fifth, so a straggler stands alone.
    std::map<std::pair<std::size_t, long>, throttled_group> groups;
    double fastest = 1;
    for (const gpu_history& gpu : history.gpus)
        fastest = std::max(fastest, gpu.health.throttled_clock_mhz.value().value_or(1));
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        gpu_health health = history.gpus[slot].health;
        const double total_s = gpus[slot].is_divided ? history.seconds_seen()
                                                     : history.gpus[slot].profile.total().seconds;
        const double loop_s = loop != nullptr ? std::min(loop->seconds_seen(), total_s) : total_s;
        const double in_loop_s = (loop != nullptr ? loop->gpus[slot].health : health).throttled_s;
        if (total_s < min_judged_s || in_loop_s < noteworthy_share * loop_s) continue;
        // Many cards never reach their nominal maximum, so that is used only if the card was never
        // seen to do better than its throttled clock.
        const auto clock = health.throttled_clock_mhz.value();
        if (health.free_clock_mhz < clock.value_or(2) - 1)
            health.free_clock_mhz = gpus[slot].max_sm_clock_mhz.value_or(0);
        const std::size_t reason = main_reason(health);
        const double busy =
            (loop != nullptr ? loop->gpus[slot].health : health).util.value().value_or(1);
        const bool costs_nothing = health.free_clock_mhz > 0 && clock &&
                                   busy * (1 - *clock / health.free_clock_mhz) < min_time_lost;
        if (costs_nothing && throttle_reasons.at(reason).name == "sw_power_cap") continue;
        throttled_group& group = groups[{reason, std::lround(5 * clock.value_or(0) / fastest)}];
        group.gpus.push_back(gpus[slot].index);
        group.health.merge(health);
        group.total_s += total_s;
        group.loop_s += loop_s;
        group.in_loop_s += in_loop_s;
    }
    for (const auto& [key, group] : groups) {
        out.add(
            finding_of(evidence::throttled{group.gpus,
                                           std::min(group.health.throttled_s / group.total_s, 1.0),
                                           throttle_reasons.at(key.first).name,
                                           group.health.throttled_clock_mhz.value(),
                                           group.health.free_clock_mhz,
                                           std::min(group.in_loop_s / group.loop_s, 1.0),
                                           {group.loop_s, group.total_s}}));
    }
}

}  // namespace gpumon
