#include "features/compare/outline.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/symbols.hpp"
#include "features/compare/trial.hpp"
#include "features/kernels/section.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

using row_of_cells = std::vector<std::string>;

// With more, each gets only its line of the first table.
constexpr std::size_t max_cells_in_detail = 6;

std::string value_text(const std::string& name, double mean, std::optional<double> doubt) {
    const auto in = [&](const char* unit) {
        return doubt ? plus_minus_text(mean, *doubt, unit) : si_text(mean, unit);
    };
    if (name == quantity::time || name.starts_with(quantity::region_time)) return in("s");
    if (name == quantity::energy || name.starts_with(quantity::region_energy)) return in("J");
    if (name == quantity::peak_memory) return si_text(mean, "B");
    if (const auto id = find_metric(name)) return quantity_text(*id, mean);
    return formatted("{:.5g}", mean) + (doubt > 0.0 ? formatted(" ± {:.2g}", *doubt) : "");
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
    const bool is_time =
        each.metric == quantity::time || each.metric.starts_with(quantity::region_time);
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

void drop_empty_columns(std::vector<row_of_cells>& rows) {
    for (std::size_t i = rows[0].size(); i-- > 0;) {
        if (!std::all_of(rows.begin() + 1, rows.end(),
                         [&](const row_of_cells& cells) { return cells[i] == "-"; }))
            continue;
        for (row_of_cells& cells : rows) cells.erase(cells.begin() + static_cast<long>(i));
    }
}

section overview_of(const comparison& all, std::size_t longest_name) {
    const bool has_settings = !all.results[0].parameters.empty();
    const bool all_pass = std::all_of(all.results.begin(), all.results.end(),
                                      [](const auto& each) { return each.status == "passed"; });
    const bool is_one_command =
        std::all_of(all.results.begin(), all.results.end(),
                    [&](const auto& each) { return each.command == all.results[0].command; });
    const bool is_brief = all.results.size() > max_cells_in_detail;
    section made{"Results"};

    row_of_cells titles = {"#", "command"};
    for (const auto& [name, value] : all.results[0].parameters)
        titles.push_back(shortened(name, longest_name));
    titles.insert(titles.end(), {"status", "runs", "time", "energy", "power", "memory", "SM",
                                 "DRAM", "time against 1"});
    made.rows.push_back(titles);
    for (std::size_t i = 0; i < all.results.size(); ++i) {
        const cell_result& each = all.results[i];
        row_of_cells cells = {std::to_string(i + 1), has_settings && is_one_command
                                                         ? "-"
                                                         : shortened(each.command, longest_name)};
        for (const auto& [name, value] : each.parameters)
            cells.push_back(value.empty() ? "(none)" : shortened(value, longest_name));
        cells.insert(cells.end(), {all_pass && !has_settings ? "-" : status_text(each),
                                   std::to_string(each.exit_codes.size())});
        for (const char* name : {quantity::time, quantity::energy, quantity::power,
                                 quantity::peak_memory, "sm_active", "dram_active"})
            cells.push_back(value_in(each, name));
        const ratio_result* ratio =
            is_brief ? ratio_in(all.comparisons, i, quantity::time) : nullptr;
        cells.push_back(ratio != nullptr ? ratio_text(*ratio) : "-");
        made.rows.push_back(std::move(cells));
    }
    drop_empty_columns(made.rows);
    made.alignment =
        std::string(static_cast<std::size_t>(
                        std::find(made.rows[0].rbegin(), made.rows[0].rend(), "runs").base() -
                        made.rows[0].begin() - 1),
                    'l') +
        'r';
    return made;
}

// Those that the first table does not show in full.
section commands_of(const comparison& all, std::size_t longest_name) {
    named<std::vector<std::string>> numbers;
    for (std::size_t i = 0; i < all.results.size(); ++i) {
        const cell_result& each = all.results[i];
        if (each.parameters.empty() && shortened(each.command, longest_name) == each.shell_command)
            continue;
        auto same = std::find_if(numbers.begin(), numbers.end(), [&](const auto& other) {
            return other.first == each.shell_command;
        });
        if (same == numbers.end()) same = numbers.insert(same, {each.shell_command, {}});
        same->second.push_back(std::to_string(i + 1));
    }
    section made{"Commands"};
    for (const auto& [command, cells] : numbers)
        made.sentences.push_back(
            formatted("{}: {}", cells.size() == all.results.size() ? "All" : join(cells, ", "),
                      shortened(command, 1000)));
    return made;
}

// Where the cells are not each set against the first.
section parts_of(const comparison& all, std::size_t longest_name) {
    constexpr std::size_t max_columns = 8;
    std::vector<std::string> names;
    for (const std::string_view prefix : {quantity::figure, quantity::region_time}) {
        for (const cell_result& each : all.results) {
            for (const auto& [name, found] : each.metrics) {
                if (name.starts_with(prefix) && names.size() < max_columns &&
                    std::count(names.begin(), names.end(), name) == 0)
                    names.push_back(name);
            }
        }
    }
    section made{"Figures and regions"};
    for (std::size_t i = 0; !names.empty() && i <= all.results.size(); ++i) {
        row_of_cells& cells = made.rows.emplace_back(1, i == 0 ? "#" : std::to_string(i));
        for (const std::string& name : names)
            cells.push_back(i == 0 ? shortened(quantity_title(name), longest_name)
                                   : value_in(all.results[i - 1], name));
    }
    return made;
}

section failures_of(const comparison& all) {
    section made{"Failures"};
    if (!all.fails_when.empty())
        made.sentences.push_back("It fails when " + join(all.fails_when, ", or ") + '.');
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
        made.sentences.push_back(formatted("{}: {}", join(numbers, ", "), shortened(cause, 600)));
    return made;
}

// Regions and figures, of a lone cell or of one against the first.
section detail_of(const comparison& all, std::size_t index, std::size_t longest_name) {
    const cell_result& result = all.results[index];
    section made{index == 0 ? "Parts of 1" : formatted("{} against 1", index + 1),
                 {},
                 {{"", "1", std::to_string(index + 1), "ratio [95% interval]", ""}},
                 "lrrrl"};
    if (index == 0) made.rows = {{"", "mean"}};
    for (const auto& [name, found] : result.metrics) {
        const ratio_result* ratio = ratio_in(all.comparisons, index, name);
        const bool is_users = name.find(':') != std::string::npos;
        if (!is_users && (index == 0 || (name != quantity::time && name != quantity::energy)))
            continue;
        made.rows.push_back(
            {shortened(quantity_title(name), longest_name), value_in(all.results[0], name)});
        if (index == 0) continue;
        made.rows.back().insert(
            made.rows.back().end(),
            {value_in(result, name), ratio != nullptr ? ratio_text(*ratio) : "-",
             ratio != nullptr          ? verdict_text(all, *ratio, true)
             : found.values.size() < 2 ? "needs two runs"
                                       : "needs values above 0 in both"});
    }
    if (made.rows.size() == 1) made.rows.clear();
    return made;
}

row_of_cells kernel_columns(const std::optional<kernel_summary>& kernel) {
    if (!kernel) return {"-", "-", "-"};
    return {kernel->total_s ? duration_text(*kernel->total_s) : "-", std::to_string(kernel->count),
            shape_text(kernel->grid) + " of " + shape_text(kernel->block)};
}

void add_kernels(section& made, const explanation& why, std::size_t longest_name) {
    if (why.traced && why.kernels.empty())
        made.sentences.emplace_back("No kernel differs in time, count or launch shape.");
    if (why.kernels.empty()) return;
    made.sentences.emplace_back(
        why.names_match ? "These kernels differ, the greatest change first:"
        : !why.kernels[0].first || !why.kernels[0].second
            ? "One of them launched no kernel that the trace saw:"
            : "The kernels' names do not match, so they stand side by side, by time:");
    if (why.kernels_omitted > 0)
        made.sentences.back().insert(made.sentences.back().size() - 1,
                                     formatted(" ({} more are left out)", why.kernels_omitted));
    const std::string second = std::to_string(why.index + 1);
    const auto name = [&](const std::optional<kernel_summary>& kernel) {
        const std::size_t room = why.names_match ? longest_name : longest_name * 2 / 3;
        return kernel ? shortened(brief_name(kernel->name, room), room) : "-";
    };
    made.rows = {{"kernel", "time in 1", "count", "blocks", "kernel", "time in " + second, "count",
                  "blocks"}};
    for (const kernel_pair& each : why.kernels) {
        row_of_cells& cells = made.rows.emplace_back(kernel_columns(each.first));
        cells.insert(cells.begin(),
                     name(each.first || !why.names_match ? each.first : each.second));
        cells.push_back(why.names_match ? "-" : name(each.second));
        std::ranges::copy(kernel_columns(each.second), std::back_inserter(cells));
    }
    drop_empty_columns(made.rows);
    made.alignment = why.names_match ? "lr" : "lrrrlr";
}

section reasons_of(const explanation& why, std::size_t longest_name) {
    section made{formatted("How {} differs from 1", why.index + 1)};
    std::vector<std::string> changes;
    changes.reserve(why.metrics.size());
    for (const metric_change& each : why.metrics) {
        changes.push_back(formatted("{} from {} to {}", each.metric,
                                    value_text(each.metric, each.first, {}),
                                    value_text(each.metric, each.second, {})));
    }
    if (!changes.empty()) made.sentences.push_back("Changed most: " + join(changes, "; ") + '.');
    if (!why.findings_lost.empty())
        made.sentences.push_back("Only 1 has the finding " + join(why.findings_lost, ", ") + '.');
    if (!why.findings_gained.empty())
        made.sentences.push_back(formatted("Only {} has the finding {}.", why.index + 1,
                                           join(why.findings_gained, ", ")));
    add_kernels(made, why, longest_name);
    if (made.sentences.empty())
        made.sentences.emplace_back(
            "No metric or finding differs much, and no kernels were traced.");
    return made;
}

section baseline_of(const comparison& all) {
    section made{"Against the baseline", {}, {}, "llrl"};
    for (const std::string& text : all.regressions)
        made.sentences.push_back("Regression: " + text + '.');
    if (!all.against_baseline.empty()) made.rows.push_back({"#", "", "ratio [95% interval]", ""});
    for (const ratio_result& each : all.against_baseline)
        made.rows.push_back({std::to_string(each.index + 1), each.metric, ratio_text(each),
                             verdict_text(all, each, false)});
    return made;
}

}  // namespace

std::string quantity_title(const std::string& name) {
    if (name.starts_with(quantity::region_time))
        return "region " + name.substr(quantity::region_time.size());
    if (name.starts_with(quantity::region_energy))
        return "energy of " + name.substr(quantity::region_energy.size());
    if (name.starts_with(quantity::figure)) return name.substr(quantity::figure.size());
    return name == quantity::peak_memory ? "peak memory" : name;
}

std::vector<section> outline_of(const comparison& result, std::size_t longest_name) {
    std::vector<section> sections = {overview_of(result, longest_name),
                                     commands_of(result, longest_name), failures_of(result)};
    const auto& cells = result.results;
    const bool has_reference = !cells[0].times.empty();
    for (std::size_t i = cells.size() > 1 ? 1 : 0;
         has_reference && cells.size() <= max_cells_in_detail && i < cells.size(); ++i) {
        sections.push_back(detail_of(result, i, longest_name));
        for (const explanation& why : result.explanations) {
            if (why.index == static_cast<std::int64_t>(i))
                sections.push_back(reasons_of(why, longest_name));
        }
    }
    if (!has_reference || cells.size() > max_cells_in_detail)
        sections.push_back(parts_of(result, longest_name));
    sections.push_back(baseline_of(result));
    sections.push_back({"Warnings", result.warnings});
    section& notes = sections.emplace_back(
        section{"Method",
                {formatted("Stopped {}. The order's seed was {}. ± is one standard deviation.",
                           result.stopped, result.seed)}});
    if (!has_reference && cells.size() > 1)
        notes.sentences.emplace_back(
            "The first has no run that counts, so there are no ratios; put one that passes first.");
    if (cells.size() > max_cells_in_detail)
        notes.sentences.emplace_back("--export-json has each cell's other ratios and its reasons.");
    std::vector<std::string> hardware;
    for (const auto& [part, value] : result.hardware) hardware.push_back(part + ": " + value);
    if (!hardware.empty()) notes.sentences.push_back(join(hardware, "; "));
    std::erase_if(sections,
                  [](const section& each) { return each.sentences.empty() && each.rows.empty(); });
    return sections;
}

}  // namespace gpumon
