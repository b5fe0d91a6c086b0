#include "features/limits/classify.hpp"

#include <algorithm>

namespace gpumon {
namespace {

constexpr double idle_below = 0.03;
constexpr double waiting_below = 0.7;
constexpr double few_sms_below = 0.7;
constexpr double very_few_sms_below = 0.55;
// The engine's activity replaces utilisation if it is at least this, and the SMs worked for this
// share of it.
constexpr double min_engine_active = 0.3;
constexpr double min_sm_share_of_engine = 0.9;
constexpr double communicating_at_bytes_per_s = 5e9;
constexpr double dram_bound_at = 0.6;
constexpr double low_occupancy_below = 0.25;
// A unit this busy shows that few warps were enough.
constexpr double fed_at = 0.4;
// memory_util counts time with any traffic, and so runs ahead of the bandwidth.
constexpr double likely_dram_bound_at = 0.75;

// Where the link is unknown, x16 is assumed: at PCIe 5.0 for cards with GPM, and at 3.0 for the
// rest.
constexpr double new_link_bytes_per_s = 63e9;
constexpr double old_link_bytes_per_s = 15.75e9;

double link_traffic(const readings& means) {
    return std::max(means[metric::pcie_rx].value_or(0), means[metric::pcie_tx].value_or(0));
}

double link_share(const readings& means, const device& gpu) {
    return link_traffic(means) / gpu.peak_pcie_bytes_per_s.value_or(means[metric::sm_active]
                                                                        ? new_link_bytes_per_s
                                                                        : old_link_bytes_per_s);
}

}  // namespace

bool is_copying(const readings& means, const device& gpu) { return link_share(means, gpu) >= 0.05; }

// Copies from pageable memory reach only a fraction of the link's speed, but leave the rest idle.
bool is_link_bound(const readings& means, const device& gpu, double busy) {
    const double share = link_share(means, gpu);
    if (!is_copying(means, gpu)) return false;
    if (share >= 0.7 && gpu.peak_pcie_bytes_per_s) return true;
    const auto sm = means[metric::sm_active];
    const auto memory = means[metric::memory_util];
    if (share >= 0.4) return sm ? *sm < 0.5 : memory.value_or(0) < 0.3;
    if (busy < waiting_below) return false;
    return sm ? *sm < 0.1 && means[metric::gr_engine_active].value_or(0) < 0.5
              : share >= 0.15 && memory.value_or(1) < 0.1;
}

behaviour classify_kernels(const readings& means, double busy) {
    // Utilisation lags, and so counts the edges of a burst of work as busy. The engine's activity
    // is of the same moments as the SMs'.
    if (const auto engine = means[metric::gr_engine_active];
        engine >= min_engine_active && means[metric::sm_active] >= min_sm_share_of_engine * *engine)
        busy = std::min(busy, std::max(*engine, *means[metric::sm_active]));
    const auto dram = means[metric::dram_active];
    if (dram ? *dram >= dram_bound_at * busy
             : means[metric::memory_util].value_or(0) >= likely_dram_bound_at * busy) {
        const bool is_outdone = std::any_of(
            arithmetic_pipes.begin(), arithmetic_pipes.end(),
            [&](const auto& pipe) { return means[pipe.id] > dram.value_or(dram_bound_at * busy); });
        if (!is_outdone) return behaviour::dram;
    }
    const auto sm = means[metric::sm_active];

    const auto& top =
        *std::max_element(arithmetic_pipes.begin(), arithmetic_pipes.end(),
                          [&](const auto& a, const auto& b) { return means[a.id] < means[b.id]; });
    const double top_share = means[top.id].value_or(0);
    const bool is_pipe_bound = top_share >= top.bound_at * busy;
    if (sm && *sm < (is_pipe_bound ? very_few_sms_below : few_sms_below) * busy) {
        if (std::max(means[metric::nvlink_rx], means[metric::nvlink_tx]) >=
            communicating_at_bytes_per_s)
            return behaviour::communicating;
        return *sm > 0 ? behaviour::few_sms : behaviour::mixed;
    }
    if (is_pipe_bound) return top.kind;
    const bool is_thin = sm && means[metric::sm_occupancy].value_or(1) < low_occupancy_below * *sm;
    return is_thin && std::max(top_share, dram.value_or(0)) < fed_at * busy
               ? behaviour::low_occupancy
               : behaviour::mixed;
}

std::optional<double> busy_share(const readings& means) {
    const auto sm = means[metric::sm_active];
    const auto busy = means[metric::util] ? means[metric::util] : means[metric::gr_engine_active];
    if (busy) return std::max(*busy, sm.value_or(0));
    // Between these values, SM activity alone cannot tell few busy SMs from a GPU that often
    // pauses.
    return sm == 0.0 || sm >= few_sms_below ? sm : std::nullopt;
}

bool is_quiet(const readings& values, const device& gpu) {
    return busy_share(values).value_or(1) < idle_below && !is_copying(values, gpu);
}

behaviour classify(const readings& means, const device& gpu) {
    const auto busy = busy_share(means);
    if (!busy) return behaviour::unknown;
    if (is_link_bound(means, gpu, *busy)) {
        return means[metric::pcie_rx] >= means[metric::pcie_tx] ? behaviour::pcie_in
                                                                : behaviour::pcie_out;
    }
    if (*busy < idle_below && !is_copying(means, gpu)) return behaviour::idle;
    return *busy < waiting_below ? behaviour::waiting : classify_kernels(means, *busy);
}

void behaviour_profile::add(behaviour kind, const timed_readings& time, double share) {
    auto found = std::find_if(parts_.begin(), parts_.end(),
                              [&](const auto& part) { return part.first == kind; });
    if (found == parts_.end()) found = parts_.emplace(parts_.end(), kind, timed_readings{});
    found->second.add(time, share);
}

void behaviour_profile::merge(const behaviour_profile& other) {
    for (const auto& [kind, time] : other.parts_) add(kind, time);
}

timed_readings behaviour_profile::total() const {
    timed_readings all;
    for (const auto& [kind, time] : parts_) all.add(time);
    return all;
}

}  // namespace gpumon
