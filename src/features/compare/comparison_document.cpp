#include "features/compare/comparison_document.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/symbols.hpp"
#include "features/compare/trial.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

using table_line = std::vector<table_cell>;

// With more commands than this, each gets only its line of the first table.
constexpr std::size_t max_results_in_detail = 6;

constexpr std::size_t max_step_parts_shown = 15;

bool is_of_step(std::string_view name) {
    return std::ranges::find(compared::step_quantities, name) != compared::step_quantities.end();
}

std::string value_text(const std::string& name, double mean, std::optional<double> deviation) {
    const auto in = [&](const char* unit) {
        return deviation ? plus_minus_text(mean, *deviation, unit) : si_text(mean, unit);
    };
    if (name == compared::time || name.starts_with(compared::region_time)) return in("s");
    if (name == compared::steps) return formatted("{:.0f}", mean);
    if (is_of_step(name) || compared::is_step_part(name)) return in("s");
    if (name == compared::energy || name.starts_with(compared::region_energy)) return in("J");
    if (name == compared::peak_memory) return si_text(mean, "B");
    if (const auto id = find_metric(name)) return quantity_text(*id, mean);
    return formatted("{:.5g}", mean) + (deviation > 0.0 ? formatted(" ± {:.2g}", *deviation) : "");
}

std::string value_in(const cell_result& result, const std::string& name) {
    const measured_quantity* found = result.find(name);
    return found != nullptr ? value_text(name, found->mean, found->stddev) : "-";
}

std::string ratio_text(const ratio_result& each) {
    if (each.high > 1000 * each.low) return formatted("{:.3g} (too few runs)", each.ratio);
    const int decimals = each.high - each.low < 0.05 || each.low < 0.1 ? 3 : 2;
    return formatted("{:.{}f} [{:.{}f}, {:.{}f}]", each.ratio, decimals, each.low, decimals,
                     each.high, decimals);
}

const ratio_result* ratio_in(const std::vector<ratio_result>& all, std::size_t index,
                             std::string_view name) {
    const auto found = std::find_if(all.begin(), all.end(), [&](const ratio_result& each) {
        return each.index == static_cast<std::int64_t>(index) && each.metric == name;
    });
    return found != all.end() ? &*found : nullptr;
}

std::string change_text(const ratio_result& each) {
    if (!each.different) return "no difference shown";
    const bool is_time = each.metric == compared::time || each.metric == compared::step ||
                         each.metric == compared::mean_step ||
                         each.metric.starts_with(compared::region_time);
    if (is_time)
        return each.ratio < 1 ? formatted("{:.3g} times as fast", 1 / each.ratio)
                              : formatted("{:.3g} times as slow", each.ratio);
    return formatted("{:.1f}% {}", std::abs(each.ratio - 1) * 100,
                     each.ratio < 1 ? "less" : "more");
}

std::string verdict_text(const comparison& all, const ratio_result& each, bool is_to_first) {
    const bool has_failures = all.results.at(static_cast<std::size_t>(each.index)).failures > 0 ||
                              (is_to_first && all.results[0].failures > 0);
    return change_text(each) + (has_failures ? " (runs failed)" : "");
}

std::string status_text(const cell_result& each) {
    if (each.status == "flaky") return formatted("flaky ({} of {})", each.failures, each.attempts);
    return each.status == "timeout"        ? "timed out"
           : each.status == "setup_failed" ? "setup failed"
           : each.status == "not_run"      ? "not run"
                                           : each.status;
}

// Such as "time", "region solve" or "peak memory".
std::string quantity_title(const std::string& name) {
    if (name.starts_with(compared::region_time))
        return "region " + name.substr(compared::region_time.size());
    if (name.starts_with(compared::region_energy))
        return "energy of " + name.substr(compared::region_energy.size());
    if (name.starts_with(compared::figure)) return name.substr(compared::figure.size());
    if (name == compared::mean_step) return "mean step";
    if (name == compared::step_busy) return "GPU busy a step";
    if (name == compared::step_idle) return "GPU idle a step";
    return name == compared::peak_memory ? "peak memory" : name;
}

// A line's title keeps its end, which has the file's own name and the line's number.
std::string part_title(const std::string& name, std::size_t width) {
    for (const auto& [prefix, words] : {std::pair{compared::class_time, "GPU on "},
                                        {compared::line_busy, "GPU for "},
                                        {compared::line_idle, "idle at "}}) {
        if (name.starts_with(prefix))
            return words + source_location{name.substr(prefix.size())}.text(width);
    }
    return shortened(quantity_title(name), width);
}

void add_statement(section& into, std::string text) {
    into.add(paragraph{"", std::move(text), false});
}

section overview_of(const comparison& all, std::size_t name_width) {
    const bool has_settings = !all.results[0].parameters.empty();
    const bool all_pass = std::all_of(all.results.begin(), all.results.end(),
                                      [](const auto& each) { return each.status == "passed"; });
    const bool is_one_command =
        std::all_of(all.results.begin(), all.results.end(),
                    [&](const auto& each) { return each.command == all.results[0].command; });
    const bool is_brief = all.results.size() > max_results_in_detail;
    table overview{{"#", "command"}};
    std::vector<std::string>& titles = overview.titles;
    for (const auto& [name, value] : all.results[0].parameters)
        titles.push_back(shortened(name, name_width));
    overview.alignment = std::string(titles.size() + 1, 'l') + 'r';
    titles.insert(titles.end(), {"status", "runs", "step", "time", "energy", "power", "memory",
                                 "SM", "DRAM", all.headline + " against 1"});
    for (std::size_t i = 0; i < all.results.size(); ++i) {
        const cell_result& each = all.results[i];
        table_line line = {std::to_string(i + 1), has_settings && is_one_command
                                                      ? "-"
                                                      : shortened(each.command, name_width)};
        for (const auto& [name, value] : each.parameters)
            line.emplace_back(value.empty() ? "(none)" : shortened(value, name_width));
        line.insert(line.end(), {all_pass && !has_settings ? "-" : status_text(each),
                                 std::to_string(each.exit_codes.size())});
        for (const char* name : {compared::step, compared::time, compared::energy, compared::power,
                                 compared::peak_memory, "sm_active", "dram_active"})
            line.emplace_back(value_in(each, name));
        const ratio_result* ratio = is_brief ? ratio_in(all.comparisons, i, all.headline) : nullptr;
        line.emplace_back(ratio != nullptr ? ratio_text(*ratio) : "-");
        overview.rows.push_back(std::move(line));
    }
    overview.drop_empty_columns();
    return {part::body, "Results", {overview}};
}

// Lists the commands that the first table does not show in full.
section commands_of(const comparison& all, std::size_t name_width) {
    named<std::vector<std::string>> numbers;
    for (std::size_t i = 0; i < all.results.size(); ++i) {
        const cell_result& each = all.results[i];
        if (each.parameters.empty() && shortened(each.command, name_width) == each.shell_command)
            continue;
        auto same = std::find_if(numbers.begin(), numbers.end(), [&](const auto& other) {
            return other.first == each.shell_command;
        });
        if (same == numbers.end()) same = numbers.insert(same, {each.shell_command, {}});
        same->second.push_back(std::to_string(i + 1));
    }
    section commands{part::body, "Commands"};
    for (const auto& [command, cell_numbers] : numbers)
        add_statement(
            commands,
            formatted("{}: {}",
                      cell_numbers.size() == all.results.size() ? "All" : join(cell_numbers, ", "),
                      shortened(command, 1000)));
    return commands;
}

// Tabulates every command's figures and regions, for when the commands are not each compared in
// detail with the first.
section parts_of(const comparison& all, std::size_t name_width) {
    constexpr std::size_t max_columns = 8;
    std::vector<std::string> names;
    for (const std::string_view prefix : {compared::figure, compared::region_time}) {
        for (const cell_result& each : all.results) {
            for (const auto& [name, found] : each.metrics) {
                if (name.starts_with(prefix) && names.size() < max_columns &&
                    std::count(names.begin(), names.end(), name) == 0)
                    names.push_back(name);
            }
        }
    }
    table means{{"#"}};
    for (const std::string& name : names)
        means.titles.push_back(shortened(quantity_title(name), name_width));
    for (std::size_t i = 0; !names.empty() && i < all.results.size(); ++i) {
        table_line& line = means.rows.emplace_back(1, std::to_string(i + 1));
        for (const std::string& name : names) line.emplace_back(value_in(all.results[i], name));
    }
    section parts{part::body, "Figures and regions"};
    parts.add(std::move(means));
    return parts;
}

section failures_of(const comparison& all) {
    section failures{part::body, "Failures"};
    if (!all.fails_when.empty())
        add_statement(failures, "It fails when " + join(all.fails_when, ", or ") + '.');
    named<std::vector<std::string>> by_cause;
    for (std::size_t i = 0; i < all.results.size(); ++i) {
        const auto& cause = all.results[i].cause;
        if (!cause) continue;
        auto same = std::find_if(by_cause.begin(), by_cause.end(),
                                 [&](const auto& each) { return each.first == *cause; });
        if (same == by_cause.end()) same = by_cause.insert(same, {*cause, {}});
        same->second.push_back(std::to_string(i + 1));
    }
    for (const auto& [cause, numbers] : by_cause)
        add_statement(failures, formatted("{}: {}", join(numbers, ", "), shortened(cause, 600)));
    return failures;
}

// The regions and figures of a lone command, or of one command against the first.
section detail_of(const comparison& all, std::size_t index, std::size_t name_width) {
    const cell_result& result = all.results[index];
    table quantities{{"", "1", std::to_string(index + 1), "ratio [95% interval]", ""}, "lrrrl"};
    if (index == 0) quantities.titles = {"", "mean"};
    for (const auto& [name, found] : result.metrics) {
        const ratio_result* ratio = ratio_in(all.comparisons, index, name);
        const bool is_users = name.find(':') != std::string::npos;
        const bool is_total = name == compared::time || name == compared::energy;
        if (!is_users && !is_of_step(name) && (index == 0 || !is_total)) continue;
        if (index > 0 && compared::is_step_part(name)) continue;  // they have a table of their own
        quantities.rows.push_back({part_title(name, name_width), value_in(all.results[0], name)});
        if (index == 0) continue;
        quantities.rows.back().insert(
            quantities.rows.back().end(),
            {value_in(result, name), ratio != nullptr ? ratio_text(*ratio) : "-",
             ratio != nullptr ? verdict_text(all, *ratio, true)
             : is_of_step(name) && all.results[0].find(name) == nullptr ? "1 has no step"
             : found.values.size() < 2                                  ? "needs two runs"
                                       : "needs values above 0 in both"});
    }
    section detail{part::body, index == 0 ? "Parts of 1" : formatted("{} against 1", index + 1)};
    detail.add(std::move(quantities));
    return detail;
}

table_line kernel_columns(const std::optional<kernel_summary>& kernel) {
    if (!kernel) return {"-", "-", "-"};
    return {kernel->total_s ? duration_text(*kernel->total_s) : "-", std::to_string(kernel->count),
            shape_text(kernel->grid) + " of " + shape_text(kernel->block)};
}

void add_kernels(section& reasons, const explanation& why, std::size_t name_width) {
    if (why.traced && why.kernels.empty())
        add_statement(reasons, "No kernel differs in time, count or launch shape.");
    if (why.kernels.empty()) return;
    add_statement(
        reasons,
        formatted("{}{}:",
                  why.names_match ? "These kernels differ, the greatest change first"
                  : !why.kernels[0].first || !why.kernels[0].second
                      ? "One of them launched no kernel that the trace saw"
                      : "The kernels' names do not match, so they stand side by side, by time",
                  why.kernels_omitted > 0
                      ? formatted(" ({} more are left out)", why.kernels_omitted)
                      : ""));
    const std::string second = std::to_string(why.index + 1);
    const auto name = [&](const std::optional<kernel_summary>& kernel) {
        const std::size_t room = why.names_match ? name_width : name_width * 2 / 3;
        return kernel ? shortened(brief_name(kernel->name, room), room) : "-";
    };
    table kernels{{"kernel", "time in 1", "count", "blocks", "kernel", "time in " + second, "count",
                   "blocks"},
                  "lrrrlr"};
    for (const kernel_pair& each : why.kernels) {
        table_line& line = kernels.rows.emplace_back(kernel_columns(each.first));
        line.insert(line.begin(), name(each.first || !why.names_match ? each.first : each.second));
        line.emplace_back(why.names_match ? "-" : name(each.second));
        std::ranges::copy(kernel_columns(each.second), std::back_inserter(line));
    }
    kernels.drop_empty_columns();
    reasons.add(std::move(kernels));
}

void add_step_table(section& reasons, const explanation& why, std::size_t name_width) {
    table parts{{"in a step", "1", std::to_string(why.index + 1), "change", ""}, "lrrrl"};
    const auto seconds = [](double value) { return value > 0 ? duration_text(value) : "-"; };
    for (const part_change& each : why.step_parts) {
        if (parts.rows.size() == max_step_parts_shown) break;
        const double change_s = each.second - each.first;
        parts.rows.push_back({part_title(each.metric, name_width), seconds(each.first),
                              seconds(each.second),
                              (change_s < 0 ? "-" : "+") + duration_text(std::abs(change_s)),
                              each.different ? "" : "may be noise"});
    }
    reasons.add(std::move(parts));
}

section reasons_of(const explanation& why, bool has_steps, std::size_t name_width) {
    section reasons{part::body, formatted("How {} differs from 1", why.index + 1)};
    std::vector<std::string> changes;
    changes.reserve(why.metrics.size());
    for (const metric_change& each : why.metrics) {
        changes.push_back(formatted("{} from {} to {}", each.metric,
                                    value_text(each.metric, each.first, {}),
                                    value_text(each.metric, each.second, {})));
    }
    if (!changes.empty()) add_statement(reasons, "Changed most: " + join(changes, "; ") + '.');
    if (!why.findings_lost.empty())
        add_statement(reasons, "Only 1 has the finding " + join(why.findings_lost, ", ") + '.');
    if (!why.findings_gained.empty())
        add_statement(reasons, formatted("Only {} has the finding {}.", why.index + 1,
                                         join(why.findings_gained, ", ")));
    add_step_table(reasons, why, name_width);
    add_kernels(reasons, why, name_width);
    if (reasons.blocks.empty())
        add_statement(reasons,
                      has_steps ? "No metric, finding, class of kernels or line differs much."
                                : "No metric or finding differs much, and no kernels were traced.");
    return reasons;
}

section baseline_of(const comparison& all) {
    section against_baseline{part::body, "Against the baseline"};
    for (const std::string& text : all.regressions)
        add_statement(against_baseline, "Regression: " + text + '.');
    table ratios{{"#", "", "ratio [95% interval]", ""}, "llrl"};
    for (const ratio_result& each : all.against_baseline)
        ratios.rows.push_back({std::to_string(each.index + 1), each.metric, ratio_text(each),
                               verdict_text(all, each, false)});
    against_baseline.add(std::move(ratios));
    return against_baseline;
}

}  // namespace

document document_of(const comparison& result, std::size_t name_width) {
    std::deque<section> sections = {overview_of(result, name_width),
                                    commands_of(result, name_width), failures_of(result)};
    const auto& results = result.results;
    const bool has_reference = !results[0].times.empty();
    for (std::size_t i = results.size() > 1 ? 1 : 0;
         has_reference && results.size() <= max_results_in_detail && i < results.size(); ++i) {
        sections.push_back(detail_of(result, i, name_width));
        for (const explanation& why : result.explanations) {
            if (why.index == static_cast<std::int64_t>(i))
                sections.push_back(reasons_of(why, result.headline == compared::step, name_width));
        }
    }
    if (!has_reference || results.size() > max_results_in_detail)
        sections.push_back(parts_of(result, name_width));
    sections.push_back(baseline_of(result));
    section& warnings = sections.emplace_back(section{part::body, "Warnings"});
    for (const std::string& text : result.warnings) add_statement(warnings, text);
    section& notes = sections.emplace_back(section{part::body, "Method"});
    add_statement(notes,
                  formatted("Stopped {}. The order's seed was {}. ± is one standard deviation.",
                            result.stopped, result.seed));
    if (result.headline == compared::step)
        add_statement(notes,
                      "The step is each run's median. Time and energy include the start-up, and "
                      "the cost of --explain.");
    if (!has_reference && results.size() > 1)
        add_statement(
            notes,
            "The first has no run that counts, so there are no ratios; put one that passes first.");
    if (results.size() > max_results_in_detail)
        add_statement(notes, "--export-json has each cell's other ratios and its reasons.");
    std::vector<std::string> hardware;
    for (const auto& [part, value] : result.hardware) hardware.push_back(part + ": " + value);
    if (!hardware.empty()) add_statement(notes, join(hardware, "; "));
    return {.sections = std::move(sections)};
}

}  // namespace gpumon
