#include "features/limits/phases.hpp"

#include <algorithm>
#include <numeric>

#include "features/limits/judge.hpp"
#include "features/limits/limit_text.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_phases = 12;
constexpr micros shortest_phase = 1500ms;
// Start-up and shut-down are told exactly, so each stands as a phase sooner.
constexpr micros shortest_idle_phase = 500ms;

struct segment {
    std::size_t first = 0;
    std::size_t last = 0;
    std::array<double, behaviour_count> seconds{};

    behaviour main() const {
        return static_cast<behaviour>(std::max_element(seconds.begin(), seconds.end()) -
                                      seconds.begin());
    }
    double total() const { return std::accumulate(seconds.begin(), seconds.end(), 0.0); }
    // The share of their time that both spend in the same way.
    double likeness(const segment& other) const {
        if (total() == 0 || other.total() == 0) return total() == other.total() ? 1 : 0;
        double common = 0;
        for (std::size_t i = 0; i < behaviour_count; ++i)
            common += std::min(seconds.at(i) / total(), other.seconds.at(i) / other.total());
        return common;
    }
    void absorb(const segment& next) {
        last = next.last;
        for (std::size_t i = 0; i < behaviour_count; ++i) seconds.at(i) += next.seconds.at(i);
    }
};

segment segment_of(const history_slice& slice, std::size_t index) {
    segment made{index, index + 1};
    for (const gpu_history& gpu : slice) {
        for (const auto& [is, time] : gpu.profile.parts()) {
            // One working GPU outweighs any number that are not.
            const bool is_work = is != behaviour::idle && is != behaviour::unknown;
            made.seconds.at(static_cast<std::size_t>(is)) +=
                time.seconds / static_cast<double>(is_work ? 1 : slice.size());
        }
    }
    return made;
}

void join_equals(std::vector<segment>& segments) {
    std::vector<segment> joined;
    for (const segment& next : segments) {
        if (!joined.empty() &&
            ((joined.back().main() == next.main() && next.main() != behaviour::unknown) ||
             joined.back().likeness(next) > 0.6)) {
            joined.back().absorb(next);
        } else {
            joined.push_back(next);
        }
    }
    segments = std::move(joined);
}

// False if none is too short.
bool absorb_shortest(std::vector<segment>& segments, micros slice_length, micros shortest) {
    const auto standing = [&](const segment& each) {
        const bool is_outer = &each == &segments.front() || &each == &segments.back();
        const bool is_exact = is_outer && each.main() == behaviour::idle;
        return to_seconds(slice_length * (each.last - each.first)) /
               to_seconds(std::max(is_exact ? shortest_idle_phase : shortest_phase, shortest));
    };
    auto weakest =
        std::min_element(segments.begin(), segments.end(),
                         [&](const auto& a, const auto& b) { return standing(a) < standing(b); });
    if (segments.size() < 2 || standing(*weakest) >= 1) return false;
    // Short ones join each other first, so that a quick alternation becomes one phase.
    if (weakest + 1 == segments.end() ||
        (weakest != segments.begin() && standing(weakest[-1]) <= standing(weakest[1])))
        --weakest;
    weakest->absorb(weakest[1]);
    segments.erase(weakest + 1);
    return true;
}

}  // namespace

std::vector<phase> find_phases(const run_history& history, const std::vector<device>& gpus,
                               micros elapsed) {
    std::vector<segment> segments;
    for (std::size_t i = 0; i < history.slices().size(); ++i) {
        segments.push_back(segment_of(history.slices()[i], i));
    }
    if (gpus.empty() || segments.empty()) return {};
    // Too many phases are the turns of a loop, so the bar is then raised for all of them.
    micros shortest = elapsed / 50;
    do {
        do {
            join_equals(segments);
        } while (absorb_shortest(segments, history.slice_length(), shortest));
        shortest = std::max({shortest * 2, elapsed / 8, shortest_phase});
    } while (segments.size() > max_phases);

    std::vector<phase> phases;
    for (const segment& each : segments) {
        const micros t = history.slice_length() * static_cast<long>(each.first);
        const micros end = &each == &segments.back()
                               ? elapsed
                               : history.slice_length() * static_cast<long>(each.last);
        phases.push_back({t, std::max(end - t, micros{}),
                          each.total() == 0 ? "no_readings" : finding_id(each.main()),
                          judge(history.sum(each.first, each.last), gpus, extent::part)});
    }
    return phases;
}

}  // namespace gpumon
