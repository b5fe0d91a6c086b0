#include "features/compare/assess.hpp"

#include <algorithm>
#include <set>

#include "analysis/statistics/running_variance.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/compare/differences.hpp"
#include "features/compare/steps.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_quantities = 200;
constexpr std::size_t max_listed_warnings = 20;

constexpr std::array main_quantities = {
    compared::step,        compared::mean_step, compared::step_busy, compared::step_idle,
    compared::steps,       compared::time,      compared::energy,    compared::power,
    compared::peak_memory, "sm_active",         "dram_active"};

bool is_compared(const std::string& name) {
    return name.find(':') != std::string::npos ||
           std::ranges::find(main_quantities, name) != main_quantities.end();
}

std::vector<std::string> quantities_of(const cell_runs& runs) {
    std::set<std::string> rest;
    for (const trial& each : runs.rounds) {
        for (const auto& [name, value] : each.values) {
            if (rest.size() < max_quantities) rest.insert(name);
        }
    }
    std::vector<std::string> names(main_quantities.begin(), main_quantities.end());
    for (const std::string& name : names) rest.erase(name);
    names.insert(names.end(), rest.begin(), rest.end());
    return names;
}

// Returns one cause for each exit status. Where a traced run ended with the same status, its cause
// is used, because a trace says more about a failure.
std::optional<std::string> causes_of(const cell_runs& runs) {
    if (runs.setup_failure || runs.failures() == 0) return runs.setup_failure;
    std::map<int, std::pair<std::string, int>> by_status;
    for (const auto* list : {&runs.warmups, &runs.rounds}) {
        for (const trial& each : *list) {
            if (each.failure)
                ++by_status.try_emplace(each.exit_code, *each.failure, 0).first->second.second;
        }
    }
    for (const trial& each : runs.traced) {
        if (each.failure && by_status.contains(each.exit_code))
            by_status[each.exit_code].first = *each.failure;
    }
    std::vector<std::string> parts;
    parts.reserve(by_status.size());
    for (const auto& [status, cause] : by_status)
        parts.push_back(by_status.size() == 1 ? cause.first
                                              : formatted("{} x {}", cause.second, cause.first));
    return join(parts, " | ");
}

void add_hyperfines_figures(cell_result& out) {
    const auto mean_of = [&](const char* name) {
        return out.find(name) != nullptr ? std::optional(out.find(name)->mean) : std::nullopt;
    };
    out.user = mean_of(compared::user);
    out.system = mean_of(compared::system);
    const measured_quantity* time = out.find(compared::time);
    if (time == nullptr) return;
    out.times = time->values;
    out.mean = time->mean;
    out.stddev = time->stddev;
    out.median = median_of(out.times);
    out.min = *std::min_element(out.times.begin(), out.times.end());
    out.max = *std::max_element(out.times.begin(), out.times.end());
}

cell_result result_of(const matrix_cell& cell, const cell_runs& runs, bool ignores_failure) {
    cell_result out{.command = cell.name,
                    .label = cell.label,
                    .shell_command = cell.command,
                    .parameters = cell.settings,
                    .status = runs.status(),
                    .failures = static_cast<std::int64_t>(runs.failures()),
                    .attempts = std::ssize(runs.warmups) + std::ssize(runs.rounds),
                    .cause = causes_of(runs),
                    .shown_run = runs.shown_run};
    std::map<std::string, std::size_t> times_found;
    for (const trial& each : runs.rounds) {
        out.exit_codes.emplace_back(each.exit_code);
        for (const std::string& id : std::set(each.findings.begin(), each.findings.end()))
            ++times_found[id];
    }
    for (const auto& [id, count] : times_found) {
        if (2 * count >= runs.rounds.size()) out.findings.push_back(id);
    }
    for (const std::string& name : quantities_of(runs)) {
        const std::vector<double> values = present(runs.values(name, ignores_failure));
        running_variance all;
        for (const double value : values) all.add(value);
        if (!values.empty())
            out.metrics.emplace_back(name, measured_quantity{all.mean(), all.deviation(), values});
    }
    add_hyperfines_figures(out);
    return out;
}

void add_warnings(comparison& out, const std::vector<cell_runs>& runs) {
    std::map<std::string, std::size_t> counts;
    std::size_t total = 0;
    for (std::size_t i = 0; i < runs.size(); ++i) {
        for (const auto* list : {&runs[i].rounds, &runs[i].traced}) {
            total += list->size();
            for (const trial& each : *list) {
                for (const std::string& text : std::set(each.cautions.begin(), each.cautions.end()))
                    ++counts[text];
            }
        }
        if (!runs[i].traced.empty() && runs[i].traced[0].failure && runs[i].failures() == 0)
            out.warnings.push_back(formatted("{} failed only when traced: {}", out.results[i].label,
                                             *runs[i].traced[0].failure));
        const std::vector<double>& times = out.results[i].times;
        const std::size_t outliers = count_outliers(times);
        if (outliers == 0) continue;
        const bool is_cold =
            outliers == 1 && times[0] == out.results[i].max && runs[i].warmups.empty();
        out.warnings.push_back(
            formatted("{}: {} of {} times {} far from the rest, and still counted; {}",
                      out.results[i].label, outliers, times.size(), outliers == 1 ? "is" : "are",
                      is_cold ? "it was the first, so try --warmup 1"
                              : "something else may be using the machine"));
    }
    for (const auto& [text, count] : counts) {
        out.warnings.insert(
            out.warnings.begin(),
            count == total ? text : formatted("in {} of {} runs, {}", count, total, text));
    }
    if (out.warnings.size() > max_listed_warnings) {
        const std::size_t more = out.warnings.size() - max_listed_warnings;
        out.warnings.resize(max_listed_warnings);
        out.warnings.push_back(formatted("and {} more warnings", more));
    }
}

// hyperfine runs each setup just before that command's runs, so its users often build every variant
// into one place. Our setups all run first, so only the last such build would be measured.
void warn_of_one_build(comparison& out, const std::vector<matrix_cell>& cells) {
    std::map<std::tuple<std::string, std::optional<std::string>, named<std::string>>,
             const matrix_cell*>
        seen;
    for (const matrix_cell& each : cells) {
        const matrix_cell* twin =
            seen.try_emplace({each.command, each.prepare, each.variables}, &each).first->second;
        if (twin->setup == each.setup) continue;
        out.warnings.insert(
            out.warnings.begin(),
            "cells that differ only in --setup all run what the last one built, since setups come "
            "before all runs; give each its own output, as in -s 'make OUT=app{n}' ./app{n}");
        return;
    }
}

}  // namespace

comparison assess(const matrix& span, const std::vector<matrix_cell>& cells,
                  const std::vector<cell_runs>& runs, bool ignores_failure, bool explains) {
    comparison out{.headline = headline_of(runs, ignores_failure)};
    if (may_any_steps_be_unlike(runs, ignores_failure))
        out.warnings.emplace_back(
            "the commands ran different numbers of steps in different times, so a step may not be "
            "the same work in each; their whole time is compared");
    std::vector<std::optional<bool>> fails;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        const cell_result& result =
            out.results.emplace_back(result_of(cells[i], runs[i], ignores_failure));
        fails.push_back(result.status == "not_run" ? std::nullopt
                                                   : std::optional(result.status != "passed"));
        if (auto warning = explains ? missing_step_warning(result) : std::nullopt)
            out.warnings.push_back(std::move(*warning));
        if (i == 0 || result.times.empty() || out.results[0].times.empty()) continue;
        const auto index = static_cast<std::int64_t>(i);
        bool differs = false;
        for (const auto& [name, found] : result.metrics) {
            const auto ratio = is_compared(name)
                                   ? paired_ratio(runs[0].values(name, ignores_failure),
                                                  runs[i].values(name, ignores_failure))
                                   : std::nullopt;
            if (!ratio) continue;
            // Rounding alone can set equal values a hair apart.
            const bool is_shown = ratio->excludes(1) && std::abs(ratio->value - 1) > 1e-9;
            out.comparisons.push_back(
                {result.command, index, name, ratio->value, ratio->low, ratio->high, is_shown});
            differs = differs || (is_shown && (name == compared::time || name == compared::energy ||
                                               name == compared::step));
        }
        explanation why{result.command, index};
        if (differs) add_metric_changes(why, runs[0], runs[i], ignores_failure);
        if (differs) add_finding_changes(why, out.results[0], result);
        add_kernel_changes(why, runs[0].traced, runs[i].traced);
        add_step_changes(why, runs[0], runs[i], ignores_failure);
        if (differs || why.traced || !why.step_parts.empty())
            out.explanations.push_back(std::move(why));
    }
    out.fails_when = separating_settings(span, cells, fails);
    add_warnings(out, runs);
    warn_of_one_build(out, cells);
    return out;
}

}  // namespace gpumon
