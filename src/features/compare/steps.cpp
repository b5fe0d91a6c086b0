#include "features/compare/steps.hpp"

#include <algorithm>
#include <set>

#include "analysis/statistics/running_variance.hpp"
#include "base/text/format.hpp"
#include "features/kernels/loop_work.hpp"

namespace gpumon {
namespace {

// Of each kind, for one trial. Smaller parts count as nothing.
constexpr std::size_t max_parts_of_a_kind = 12;
constexpr double min_part_of_step = 0.002;
// A part's change counts only if it is at least this share of the longer step.
constexpr double min_change_of_step = 0.01;
constexpr double max_like_ratio = 1.3;

using seconds_by_name = std::map<std::string, double>;

void add_step_parts(std::string_view prefix, const seconds_by_name& parts, double step_s,
                    trial& result) {
    named<double> longest(parts.begin(), parts.end());
    std::ranges::stable_sort(longest, std::greater{}, &named<double>::value_type::second);
    longest.resize(std::min(longest.size(), max_parts_of_a_kind));
    for (const auto& [name, seconds] : longest) {
        if (seconds >= min_part_of_step * step_s)
            result.values[std::string(prefix) + name] = seconds;
    }
    result.known_parts.push_back(prefix);
}

// Native code without debug information has only its function.
template <typename Line>
seconds_by_name per_step_by_line(const std::vector<Line>& lines) {
    seconds_by_name parts;
    for (const Line& each : lines) {
        if (each.per_step_s)
            parts[each.line > 0 ? formatted("{}:{}", each.file, each.line) : each.function] +=
                *each.per_step_s;
    }
    return parts;
}

seconds_by_name per_step_by_class(const summary& run, double to_step) {
    seconds_by_name parts;
    for (const class_summary& each : run.trace->classes) parts[each.name] = each.total_s * to_step;
    if (const double copies_s = run.seconds_in(time_kind::copies); copies_s > 0)
        parts["copies"] = run.step_work->busy_s * copies_s / run.busy_seconds();
    return parts;
}

// Whether the largest of the cells' values is far above the smallest.
bool differ_widely(const std::vector<double>& values) {
    return !values.empty() && std::ranges::max(values) > max_like_ratio * std::ranges::min(values);
}

}  // namespace

bool may_have_unlike_steps(const cell_result& one, const cell_result& other) {
    std::vector<double> counts;
    std::vector<double> loops_s;
    for (const cell_result* each : {&one, &other}) {
        const auto* count = each->find(compared::steps);
        const auto* step_s = each->find(compared::mean_step);
        if (count == nullptr || step_s == nullptr) return false;
        counts.push_back(count->mean);
        loops_s.push_back(count->mean * step_s->mean);
    }
    return differ_widely(counts) && differ_widely(loops_s);
}

bool may_any_steps_be_unlike(const std::vector<cell_runs>& runs, bool ignores_failure) {
    std::vector<double> counts;
    std::vector<double> loops_s;
    for (const cell_runs& cell : runs) {
        const auto count = mean_if_any(cell.values(compared::steps, ignores_failure));
        const auto step_s = mean_if_any(cell.values(compared::mean_step, ignores_failure));
        if (!count || !step_s) continue;
        counts.push_back(*count);
        loops_s.push_back(*count * *step_s);
    }
    return differ_widely(counts) && differ_widely(loops_s);
}

void add_step_values(const summary& run, trial& result) {
    if (!run.steady || !run.steady->step) return;
    const step_summary& step = *run.steady->step;
    result.values[compared::step] = step.median_s;
    result.values[compared::mean_step] = step.mean_s;
    result.values[compared::steps] = static_cast<double>(step.count);
    if (!run.step_work) return;
    result.values[compared::step_busy] = run.step_work->busy_s;
    result.values[compared::step_idle] = run.step_work->idle_s;
    if (const auto to_step = scale_to_step(run)) {
        add_step_parts(compared::class_time, per_step_by_class(run, *to_step), step.mean_s, result);
    }
    if (run.gpu_by_line.empty()) return;  // no stack could be read
    add_step_parts(compared::line_busy, per_step_by_line(run.gpu_by_line), step.mean_s, result);
    add_step_parts(compared::line_idle, per_step_by_line(run.idle_by_line), step.mean_s, result);
}

const char* headline_of(const std::vector<cell_runs>& runs, bool ignores_failure) {
    bool has_steps = false;
    for (const cell_runs& cell : runs) {
        if (present(cell.values(compared::time, ignores_failure)).empty()) continue;
        if (present(cell.values(compared::step, ignores_failure)).empty()) return compared::time;
        has_steps = true;
    }
    return has_steps && !may_any_steps_be_unlike(runs, ignores_failure) ? compared::step
                                                                        : compared::time;
}

std::optional<std::string> missing_step_warning(const cell_result& result) {
    const measured_quantity* step = result.find(compared::step);
    const std::size_t found = step != nullptr ? step->values.size() : 0;
    if (found == result.times.size()) return std::nullopt;
    if (found == 0) {
        return formatted(
            "{} has no step, since --explain saw no GPU work that repeats; its whole time is "
            "compared",
            result.label);
    }
    return formatted("{}: {} of {} runs showed no step, and the step's figures are of the others",
                     result.label, result.times.size() - found, result.times.size());
}

void add_step_changes(explanation& why, const cell_runs& first, const cell_runs& second,
                      bool ignores_failure) {
    std::set<std::string> names;
    double step_s = 0;
    for (const cell_runs* cell : {&first, &second}) {
        step_s = std::max(
            step_s, mean_if_any(cell->values(compared::mean_step, ignores_failure)).value_or(0));
        for (const trial& each : cell->rounds) {
            for (const auto& [name, value] : each.values) {
                if (compared::is_step_part(name)) names.insert(name);
            }
        }
    }
    for (const std::string& name : names) {
        const round_values a = first.values(name, ignores_failure);
        const round_values b = second.values(name, ignores_failure);
        const auto before = mean_if_any(a);
        const auto after = mean_if_any(b);
        if (!before || !after || std::abs(*after - *before) < min_change_of_step * step_s) continue;
        const auto difference = paired_difference(a, b);
        why.step_parts.push_back({{name, *before, *after}, difference && difference->excludes(0)});
    }
    std::ranges::stable_sort(why.step_parts, std::greater{}, [](const part_change& each) {
        return std::abs(each.second - each.first);
    });
}

}  // namespace gpumon
