#include "features/compare/baseline.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "features/compare/steps.hpp"
#include "features/compare/trial.hpp"

namespace gpumon {
namespace {

// hyperfine's own exports have only the times.
std::vector<double> values_of(const cell_result& result, const std::string& name) {
    if (name == compared::time) return result.times;
    return result.find(name) != nullptr ? result.find(name)->values : std::vector<double>{};
}

// Returns the exit code of the run behind each of `result.times`, or none if that is unknown.
// hyperfine times every run. We never time a run that timed out or was not measured.
std::vector<std::optional<int>> codes_of_timed_runs(const cell_result& result) {
    std::vector<std::optional<int>> codes = result.exit_codes;
    for (const int untimed : {trial::timed_out_code, trial::unmeasured_code}) {
        if (codes.size() > result.times.size()) std::erase(codes, untimed);
    }
    if (codes.size() != result.times.size()) codes.clear();
    return codes;
}

// Without --ignore-failure, our own exports have every run's exit code but no failed run's time.
bool times_only_successes(const cell_result& result) {
    return std::count(result.exit_codes.begin(), result.exit_codes.end(), 0) ==
           std::ssize(result.times);
}

// A quantity that some runs lack cannot be matched to the exit codes, and is dropped whole.
void keep_successes(std::vector<double>& values, const std::vector<std::optional<int>>& codes) {
    std::vector<double> kept;
    for (std::size_t i = 0; values.size() == codes.size() && i < codes.size(); ++i) {
        if (codes[i] == 0) kept.push_back(values[i]);
    }
    values = std::move(kept);
}

void warn_of_hardware(comparison& now, const comparison& baseline) {
    if (baseline.hardware.empty())
        now.warnings.emplace_back("the baseline does not say which hardware it ran on");
    for (const auto& [part, before] : baseline.hardware) {
        for (const auto& [name, value] : now.hardware) {
            if (name == part && value != before) {
                now.warnings.push_back(
                    formatted("the hardware differs from the baseline's: its {} was {}, and is {}",
                              part, before, value));
            }
        }
    }
}

}  // namespace

const cell_result* saved_result(const comparison& baseline, const std::string& label,
                                std::size_t cell_count) {
    for (const cell_result& each : baseline.results) {
        if ((each.label.empty() ? each.command : each.label) == label) return &each;
    }
    return cell_count == 1 && baseline.results.size() == 1 ? baseline.results.data() : nullptr;
}

std::vector<std::string> drop_failed_runs(comparison& baseline) {
    std::vector<std::string> warnings;
    for (cell_result& each : baseline.results) {
        const std::string& name = each.label.empty() ? each.command : each.label;
        const auto codes = codes_of_timed_runs(each);
        if (codes.empty() && !each.exit_codes.empty() && !times_only_successes(each)) {
            warnings.push_back(formatted(
                "{}: the baseline's times ({}) do not match its exit codes ({}), so all the times "
                "are used, even any of failed runs",
                name, each.times.size(), each.exit_codes.size()));
        }
        const auto failures = std::ssize(codes) - std::count(codes.begin(), codes.end(), 0);
        if (failures == 0) continue;
        keep_successes(each.times, codes);
        for (auto& metric : each.metrics) keep_successes(metric.second.values, codes);
        warnings.push_back(formatted("{}: {} of the baseline's {} runs failed, and {} left out",
                                     name, failures, codes.size(), failures == 1 ? "is" : "are"));
    }
    return warnings;
}

void hold_to_baseline(comparison& now, const comparison& baseline,
                      std::optional<double> tolerance) {
    warn_of_hardware(now, baseline);
    for (std::size_t i = 0; i < now.results.size(); ++i) {
        const cell_result& result = now.results[i];
        const cell_result* saved = saved_result(baseline, result.label, now.results.size());
        if (saved == nullptr)
            now.warnings.push_back(result.label + " is not in the baseline, and is not checked");
        if (saved == nullptr || result.times.empty()) continue;
        if (const std::string& name = saved->label.empty() ? saved->command : saved->label;
            name != result.label)
            now.warnings.push_back(
                formatted("{} is held to the baseline's only result, {}", result.label, name));
        for (const std::string name : {compared::step, compared::time, compared::energy}) {
            if (name == compared::step && may_have_unlike_steps(result, *saved)) {
                now.warnings.push_back(
                    result.label +
                    ": its step is not checked, as it may not be the same work "
                    "as the baseline's: their steps differ in number and in sum");
                continue;
            }
            const std::vector<double> before = values_of(*saved, name);
            const auto ratio = unpaired_ratio(before, values_of(result, name));
            if (!ratio && (name == compared::time || !before.empty())) {
                now.warnings.push_back(formatted(
                    "{}: its {} is not checked, which needs two readings or more on each side",
                    result.label, name));
            }
            if (!ratio) continue;
            now.against_baseline.push_back({result.command, static_cast<std::int64_t>(i), name,
                                            ratio->value, ratio->low, ratio->high,
                                            ratio->excludes(1)});
            if (tolerance && ratio->low > 1 + *tolerance) {
                now.regressions.push_back(formatted(
                    "{}: its {} is {:.1f}% above the baseline's, and surely more than {:g}%",
                    result.label, name, (ratio->value - 1) * 100, *tolerance * 100));
            }
        }
    }
}

}  // namespace gpumon
