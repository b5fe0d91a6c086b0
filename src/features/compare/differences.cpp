#include "features/compare/differences.hpp"

#include <algorithm>

#include "analysis/statistics/running_variance.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_metrics = 4;
constexpr std::size_t max_kernels = 10;
constexpr double min_change = 0.05;
// A change in one kernel's time counts only if it is at least this share of all the kernels' time.
constexpr double min_kernel_share = 0.01;

// Returns the scale that a change is divided by, so that 1% against 2% does not count as a
// doubling.
double scale_of(const metric_info& info, double larger) {
    if (info.unit == unit::ratio) return 1;
    return std::max(larger, info.unit == unit::bytes_per_s ? 2e10 : 2.0);
}

struct traced_kernel {
    kernel_summary usual;  // the first run's, with the mean of all runs' times
    double min_s = INFINITY;
    double max_s = 0;
    bool count_varies = false;
};

// Returns the kernels of the traced runs, ordered from the most time to the least.
std::vector<traced_kernel> kernels_in(const std::vector<trial>& runs) {
    std::map<std::string, std::pair<traced_kernel, running_variance>> by_name;
    for (const trial& run : runs) {
        if (!run.trace) continue;
        for (const kernel_summary& each : run.trace->kernels) {
            auto& [kernel, seconds] =
                by_name.try_emplace(each.name, traced_kernel{each}, running_variance{})
                    .first->second;
            kernel.count_varies = kernel.count_varies || each.count != kernel.usual.count;
            if (!each.total_s) continue;
            seconds.add(*each.total_s);
            kernel.min_s = std::min(kernel.min_s, *each.total_s);
            kernel.max_s = std::max(kernel.max_s, *each.total_s);
            kernel.usual.total_s = seconds.mean();
        }
    }
    std::vector<traced_kernel> all;
    all.reserve(by_name.size());
    for (const auto& [name, found] : by_name) all.push_back(found.first);
    std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
        return a.usual.total_s > b.usual.total_s;
    });
    return all;
}

double seconds_of(const std::optional<kernel_summary>& kernel) {
    return kernel ? kernel->total_s.value_or(0) : 0;
}

bool differ(const traced_kernel& a, const traced_kernel& b, double all_s) {
    const double change_s = std::abs(seconds_of(a.usual) - seconds_of(b.usual));
    const bool is_apart =
        a.min_s > b.max_s * (1 + min_change) || b.min_s > a.max_s * (1 + min_change);
    const bool has_shapes = !a.usual.shape_varies && !b.usual.shape_varies;
    return (is_apart && change_s >= min_kernel_share * all_s) ||
           (a.usual.count != b.usual.count && !a.count_varies && !b.count_varies) ||
           (has_shapes && (a.usual.grid != b.usual.grid || a.usual.block != b.usual.block));
}

}  // namespace

void add_metric_changes(explanation& why, const cell_runs& first, const cell_runs& second,
                        bool ignores_failure) {
    std::vector<std::pair<double, metric_change>> changes;
    for (const metric_info& info : catalogue()) {
        if (info.id == metric::gr_engine_active || info.id == metric::dram_bandwidth)
            continue;  // these repeat util and dram_active
        const std::string name(info.name);
        const round_values a = first.values(name, ignores_failure);
        const round_values b = second.values(name, ignores_failure);
        const auto difference = paired_difference(a, b);
        if (!difference || !difference->excludes(0)) continue;
        const double mean_a = mean_if_any(a).value_or(0);
        const double mean_b = mean_if_any(b).value_or(0);
        const double size = std::abs(difference->value) / scale_of(info, std::max(mean_a, mean_b));
        if (size >= min_change) changes.push_back({size, {name, mean_a, mean_b}});
    }
    std::stable_sort(changes.begin(), changes.end(),
                     [](const auto& a, const auto& b) { return a.first > b.first; });
    for (std::size_t i = 0; i < std::min(changes.size(), max_metrics); ++i)
        why.metrics.push_back(changes[i].second);
}

void add_finding_changes(explanation& why, const cell_result& first, const cell_result& second) {
    std::ranges::set_difference(second.findings, first.findings,
                                std::back_inserter(why.findings_gained));
    std::ranges::set_difference(first.findings, second.findings,
                                std::back_inserter(why.findings_lost));
}

void add_kernel_changes(explanation& why, const std::vector<trial>& first,
                        const std::vector<trial>& second) {
    const std::vector<traced_kernel> ours = kernels_in(first);
    const std::vector<traced_kernel> theirs = kernels_in(second);
    const auto ran_well = [](const std::vector<trial>& runs) {
        return std::any_of(runs.begin(), runs.end(),
                           [](const trial& each) { return !each.failure; });
    };
    why.traced = ran_well(first) && ran_well(second) && ours.size() + theirs.size() > 0;
    if (!why.traced) return;
    std::map<std::string_view, std::array<const traced_kernel*, 2>> pairs;
    for (const traced_kernel& each : ours) pairs[each.usual.name][0] = &each;
    for (const traced_kernel& each : theirs) pairs[each.usual.name][1] = &each;
    const auto usual = [](const traced_kernel* kernel) {
        return kernel != nullptr ? std::optional(kernel->usual) : std::nullopt;
    };
    double all_s = 0;
    double matched_s = 0;
    for (const auto& [name, pair] : pairs) {
        const double seconds = (seconds_of(usual(pair[0])) + seconds_of(usual(pair[1]))) / 2;
        all_s += seconds;
        if (pair[0] != nullptr && pair[1] != nullptr) matched_s += seconds;
    }
    why.names_match = matched_s >= all_s / 2;
    for (std::size_t i = 0; !why.names_match && i < std::max(ours.size(), theirs.size()); ++i) {
        why.kernels.push_back({usual(i < ours.size() ? &ours[i] : nullptr),
                               usual(i < theirs.size() ? &theirs[i] : nullptr)});
    }
    if (why.names_match) {
        for (const auto& [name, pair] : pairs) {
            if (pair[0] == nullptr || pair[1] == nullptr || differ(*pair[0], *pair[1], all_s))
                why.kernels.push_back({usual(pair[0]), usual(pair[1])});
        }
        const auto change = [](const kernel_pair& each) {
            return std::abs(seconds_of(each.first) - seconds_of(each.second));
        };
        std::stable_sort(why.kernels.begin(), why.kernels.end(),
                         [&](const auto& a, const auto& b) { return change(a) > change(b); });
    }
    const std::int64_t count = std::ssize(why.kernels);
    why.kernels.resize(std::min(why.kernels.size(), max_kernels));
    why.kernels_omitted = count - std::ssize(why.kernels);
}

}  // namespace gpumon
