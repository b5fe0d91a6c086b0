#include "features/memory/leak.hpp"

#include <algorithm>
#include <map>

namespace gpumon {
namespace {

using floor_span = std::span<const memory_snapshot* const>;

// One pass of a large model can also gather memory steadily, for a second or two.
// Such a pass allocates from many stacks, so a shorter rise is a leak if one stack made most of it.
constexpr double min_leak_s = 3;
constexpr double min_plain_leak_s = 1;
constexpr double plain_leak_share = 0.9;
constexpr double min_leak_bytes = 64e6;
constexpr double min_leak_share = 0.02;
constexpr std::size_t leak_parts = 6;

// The lowest floor from `t` on: what was live then and stayed so.
const memory_snapshot& kept_from(floor_span floors, micros t) {
    const auto later = std::ranges::lower_bound(floors, t, {}, &memory_snapshot::t);
    return **std::ranges::min_element(later, floors.end(), {}, &memory_snapshot::live_bytes);
}

// The kept bytes must rise alike in nearly all parts of the time, while the GPU works. That sets a
// leak apart from loading a model, and from a step up to a larger phase.
bool rises_steadily(floor_span floors, micros begin, micros end) {
    const double from = kept_from(floors, begin).live_bytes;
    const double grown = kept_from(floors, end).live_bytes - from;
    if (grown < std::max(min_leak_bytes, min_leak_share * from)) return false;
    const double mean = grown / leak_parts;
    const auto edge = [&](std::size_t part) {
        return kept_from(floors, begin + (end - begin) * static_cast<int>(part) / int{leak_parts})
            .live_bytes;
    };
    std::size_t rises = 0;
    for (std::size_t part = 0; part < leak_parts; ++part) {
        const double rise = edge(part + 1) - edge(part);
        if (rise > 2.2 * mean) return false;
        if (rise >= mean / 3) ++rises;
    }
    const floor_span within(std::ranges::upper_bound(floors, begin, {}, &memory_snapshot::t),
                            floors.end());
    return rises + 1 >= leak_parts &&
           2 * std::ranges::count(within, true, &memory_snapshot::has_worked) >= std::ssize(within);
}

// Data in a pool that has no sites, such as CuPy's, counts as that of one stack.
bool is_from_one_stack(const memory_snapshot& first, const memory_snapshot& last) {
    const double grown = last.live_bytes - first.live_bytes;
    std::map<int, double> by_site;
    for (const site_bytes& each : last.sites) by_site[each.site] += each.bytes;
    for (const site_bytes& each : first.sites) by_site[each.site] -= each.bytes;
    double on_sites = 0;
    for (const auto& [site, bytes] : by_site) {
        if (bytes >= plain_leak_share * grown) return true;
        on_sites += bytes;
    }
    return grown - on_sites >= plain_leak_share * grown;
}

void name_line(evidence::live_growth& leak, const memory_snapshot& first,
               const memory_snapshot& last, const site_lines& lines) {
    std::vector<site_bytes> changes = last.sites;
    for (const site_bytes& each : first.sites) changes.push_back({each.site, -each.bytes});
    const std::vector<memory_line> grown = lines.sum(changes);
    if (grown.empty() || grown[0].bytes < 0.1 * (leak.to_bytes - leak.from_bytes)) return;
    leak.place = static_cast<const source_location&>(grown[0]);
    leak.place_share = std::min(grown[0].bytes / (leak.to_bytes - leak.from_bytes), 1.0);
}

}  // namespace

std::optional<evidence::live_growth> find_leak(floor_span floors, const site_lines& lines,
                                               bool has_run_out) {
    if (floors.empty()) return std::nullopt;
    const double shortest_s = has_run_out ? min_plain_leak_s : min_leak_s;
    const double highest = std::ranges::max(floors, {}, &memory_snapshot::live_bytes)->live_bytes;
    // Leaves out the job's exit, in which the floor falls.
    while (floors.size() > 1 &&
           (floors.back()->live_bytes < highest / 4 ||
            floors.back()->live_bytes < 0.9 * floors[floors.size() - 2]->live_bytes))
        floors = floors.first(floors.size() - 1);
    const memory_snapshot& last = *floors.back();
    for (micros length = last.t - floors.front()->t; to_seconds(length) >= shortest_s;
         length = length / 10 * 9) {
        if (!rises_steadily(floors, last.t - length, last.t)) continue;
        // The first part may still hold the end of the start-up.
        const memory_snapshot& first =
            kept_from(floors, last.t - length + length / int{leak_parts});
        if (first.t >= last.t) continue;
        if (to_seconds(length) < min_leak_s && !is_from_one_stack(first, last)) continue;
        evidence::live_growth leak{last.gpu, first.live_bytes, last.live_bytes,
                                   to_seconds(last.t - first.t)};
        name_line(leak, first, last, lines);
        return leak;
    }
    return std::nullopt;
}

}  // namespace gpumon
