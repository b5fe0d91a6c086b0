#include "features/limits/hazards.hpp"

#include <algorithm>
#include <set>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

constexpr double min_growth_bytes = 64e6;
constexpr double min_growth_share = 0.05;
constexpr double min_growth_s = 4;
constexpr std::size_t growth_parts = 8;

struct growth {
    double from_bytes;
    double to_bytes;
    double seconds;
};

using floor_list = std::vector<std::pair<double, double>>;  // time, bytes

// From the first work, since loading a model comes before it, until most is freed for good.
floor_list memory_floors(const run_history& history, std::size_t slot) {
    floor_list floors;
    bool has_worked = false;
    for (std::size_t i = 0; i < history.slices().size(); ++i) {
        const gpu_health& health = history.slices()[i][slot].health;
        if (health.trend[0].value() >= 0.1 && !std::exchange(has_worked, true)) floors.clear();
        if (std::isfinite(health.min_memory) && (health.min_memory > 0 || !floors.empty())) {
            floors.emplace_back(to_seconds(history.slice_length()) * static_cast<double>(i),
                                health.min_memory);
        }
    }
    double highest = 0;
    for (const auto& [t, bytes] : floors) highest = std::max(highest, bytes);
    while (!floors.empty() && floors.back().second < highest / 4) floors.pop_back();
    return floors;
}

// A leak lifts the floor under whatever comes and goes, and goes on to the end or until it is full.
std::optional<growth> find_growth(std::span<const std::pair<double, double>> floors, bool is_full) {
    if (floors.size() < growth_parts) return std::nullopt;

    std::array<std::pair<double, double>, growth_parts> lows;
    for (std::size_t part = 0; part < growth_parts; ++part) {
        const auto edge = [&](std::size_t n) {
            return floors.begin() + static_cast<long>(floors.size() * n / growth_parts);
        };
        lows.at(part) = *std::min_element(edge(part), edge(part + 1),
                                          [](auto a, auto b) { return a.second < b.second; });
    }
    // The first part holds the start-up.
    const growth found{lows[1].second, lows.back().second, lows.back().first - lows[1].first};
    const double grown = found.to_bytes - found.from_bytes;
    std::size_t rises = 0;
    std::size_t last_rise = 0;
    for (std::size_t part = 2; part < growth_parts; ++part) {
        const double step = lows.at(part).second - lows.at(part - 1).second;
        if (step < -0.05 * grown) return std::nullopt;
        if (step < 0.05 * grown) continue;
        ++rises;
        last_rise = part;
    }
    const bool is_large = grown >= std::max(min_growth_bytes, min_growth_share * found.from_bytes);

    const bool goes_on = last_rise + 2 >= growth_parts || is_full;
    return is_large && rises >= 4 && goes_on && found.seconds >= min_growth_s ? std::optional(found)
                                                                              : std::nullopt;
}

// With several GPUs, the figures are the worst one's.
std::string worst_of(const std::vector<int>& indices, int worst) {
    return indices.size() == 1 ? "" : formatted(" (on GPU {})", worst);
}

void add_growth(verdict& out, const run_history& history, const history_slice& whole,
                const std::vector<device>& gpus) {
    finding found{"memory_growth"};
    growth worst{0, 0, 1};
    std::size_t worst_slot = 0;
    const auto rate = [](const growth& each) {
        return (each.to_bytes - each.from_bytes) / each.seconds;
    };
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        const floor_list floors = memory_floors(history, slot);
        const bool is_full = whole[slot].health.full_s > 0;
        auto grown = find_growth(floors, is_full);
        if (!grown)
            grown =
                find_growth(std::span(floors).last(floors.size() * 2 / 5), false);  // a late one
        if (grown) found.gpus.push_back(gpus[slot].index);
        if (!grown || rate(*grown) <= rate(worst)) continue;
        worst = *grown;
        worst_slot = slot;
    }
    if (found.gpus.empty()) return;
    const gpu_health& health = whole[worst_slot].health;
    found.cost = 0.5;
    found.evidence = {{"from_bytes", worst.from_bytes},
                      {"to_bytes", worst.to_bytes},
                      {"bytes_per_s", rate(worst)}};
    std::string outlook;
    if (health.usable_memory > health.max_memory && health.full_s == 0) {
        const double left_s = (health.usable_memory - health.max_memory) / rate(worst);
        found.evidence.emplace_back("full_in_s", left_s);
        outlook =
            formatted(", and at that rate would be full {} after its peak", duration_text(left_s));
    }
    found.text = formatted(
        "Memory in use on {} kept growing, from {} to {} in {}{}{}: look for a leak, or results "
        "that are kept on the GPU.",
        gpus_text(found.gpus), si_text(worst.from_bytes, "B"), si_text(worst.to_bytes, "B"),
        duration_text(worst.seconds), worst_of(found.gpus, gpus[worst_slot].index), outlook);
    out.add(std::move(found));
}

void add_fullness(verdict& out, const history_slice& whole, const std::vector<device>& gpus) {
    finding found{"memory_full"};
    double fullest = 0;
    std::size_t worst = 0;
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        const gpu_health& health = whole[slot].health;
        if (health.usable_memory == 0 || health.max_memory < memory_full_at * health.usable_memory)
            continue;
        found.gpus.push_back(gpus[slot].index);
        if (health.max_memory / health.usable_memory <= fullest) continue;
        fullest = health.max_memory / health.usable_memory;
        worst = slot;
    }
    if (found.gpus.empty()) return;
    const gpu_health& health = whole[worst].health;
    const double total_s = whole[worst].profile.total().seconds;
    if (total_s > 0) found.share = std::min(health.full_s / total_s, 1.0);
    found.cost = 0.5;
    found.evidence = {{"peak_bytes", health.max_memory}, {"usable_bytes", health.usable_memory}};
    found.text = formatted(
        "Memory on {} was nearly full{}, at up to {} of {}{}: unless a pool reserves it on "
        "purpose, use smaller batches or free what is no longer needed.",
        gpus_text(found.gpus),
        found.share ? formatted(" {} of the time", share_text(*found.share)) : "",
        si_text(health.max_memory, "B"), si_text(health.usable_memory, "B"),
        worst_of(found.gpus, gpus[worst].index));
    out.add(std::move(found));
}

void add_strangers(verdict& out, const std::vector<event>& events) {
    std::set<int> indices;
    std::set<int> pids;
    for (const event& happened : events) {
        if (happened.kind != event_kind::stranger || !happened.gpu) continue;
        indices.insert(*happened.gpu);
        pids.insert(happened.code.value_or(0));
    }
    if (indices.empty()) return;
    finding found{"shared_gpu", {}, {indices.begin(), indices.end()}};
    found.cost = 2;  // it puts all the others in doubt
    found.evidence = {{"processes", static_cast<double>(pids.size())}};
    found.text = formatted(
        "{} {} shared with {}, so power, activity and the other findings are not this job's alone: "
        "measure on a GPU of its own.",
        gpus_text(found.gpus), indices.size() == 1 ? "was" : "were",
        pids.size() == 1 ? formatted("another process (pid {})", *pids.begin())
                         : formatted("{} other processes", pids.size()));
    out.add(std::move(found));
}

}  // namespace

void add_hazards(verdict& out, const run_history& history, const std::vector<device>& gpus,
                 const std::vector<event>& events) {
    const history_slice whole = history.sum(0, run_history::max_slices);
    add_fullness(out, whole, gpus);
    add_growth(out, history, whole, gpus);
    add_strangers(out, events);
}

}  // namespace gpumon
