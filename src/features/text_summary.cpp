#include "features/text_summary.hpp"

#include <algorithm>
#include <map>

#include "base/os/signal_name.hpp"
#include "base/text/escape.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/kernels/section.hpp"
#include "features/limits/section.hpp"
#include "features/readings/original_text.hpp"
#include "features/regions/section.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"
#include "report/text_table.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_events_shown = 8;

std::string energy_lines(const summary& run) {
    if (run.gpus.empty()) return labelled("Energy", "unknown: no GPU was recorded");
    if (!run.energy_j) return labelled("Energy", "unknown: power could not be read");
    std::vector<std::string> methods;
    std::string remarks;
    for (const auto& gpu : run.gpus) {
        const auto& method = gpu.energy.method;
        if (method && std::count(methods.begin(), methods.end(), *method) == 0) {
            methods.push_back(*method);
        }
        if (gpu.energy.remark) {
            remarks += labelled("", formatted("GPU {}: {}", gpu.index, *gpu.energy.remark));
        }
    }
    return labelled("Energy", energy_text(run) + "; " + join(methods, "; ")) + remarks;
}

struct table_column {
    const char* title;
    metric id;
    double statistics::*which = &statistics::mean;
};

// One line for each GPU. Columns that no GPU has are left out.
std::string gpu_table(const summary& run, std::vector<table_column> columns, bool with_identity) {
    std::erase_if(columns, [&](const table_column& column) {
        return std::none_of(run.gpus.begin(), run.gpus.end(), [&](const gpu_summary& gpu) {
            return statistics_of(gpu.metrics, column.id).has_value();
        });
    });
    if (run.gpus.empty() || (columns.empty() && !with_identity)) return "";
    text_table table(with_identity ? "llr" : "lr");
    std::vector<std::string> cells = {"GPU"};
    if (with_identity) cells.insert(cells.end(), {"name", "energy"});
    for (const auto& column : columns) cells.emplace_back(column.title);
    table.add(cells);
    for (const auto& gpu : run.gpus) {
        cells = {gpu.label()};
        if (with_identity) {
            cells.push_back(for_terminal(gpu.name.value_or("-")));
            cells.push_back(gpu.energy.joules ? si_text(*gpu.energy.joules, "J") : "-");
        }
        for (const auto& column : columns) {
            auto found = statistics_of(gpu.metrics, column.id);
            if (found && column.id == metric::power && gpu.energy.joules && !gpu.energy.partial) {
                found->mean = *gpu.energy.joules / to_seconds(run.elapsed);  // the column lags
            }
            // The process list is read now and then, and can miss a short visit.
            const bool unseen = found && column.id == metric::job_memory && found->max == 0;
            cells.push_back(!found   ? "-"
                            : unseen ? "none seen"
                                     : quantity_text(column.id, *found.*column.which));
        }
        table.add(cells);
    }
    return '\n' + table.text();
}

std::string gpu_tables(const summary& run) {
    return gpu_table(run,
                     {{"mean power", metric::power},
                      {"mean temp", metric::temp},
                      {"SM clock", metric::sm_clock},
                      {"job's peak memory", metric::job_memory, &statistics::max}},
                     true) +
           gpu_table(run,
                     {{"util", metric::util},
                      {"SM active", metric::sm_active},
                      {"occupancy", metric::sm_occupancy},
                      {"tensor", metric::tensor_active},
                      {"FP64", metric::fp64_active},
                      {"FP32", metric::fp32_active},
                      {"DRAM", metric::dram_active},
                      {"DRAM rate", metric::dram_bandwidth},
                      {"PCIe in", metric::pcie_rx},
                      {"PCIe out", metric::pcie_tx}},
                     false);
}

// Where it cost too little to be a finding.
std::string throttle_lines(const summary& run) {
    const auto& findings = run.judged.findings;
    if (std::any_of(findings.begin(), findings.end(),
                    [](const finding& each) { return each.id == "throttled"; }))
        return "";
    std::string out;
    for (const auto& gpu : run.gpus) {
        std::vector<std::string> reasons;
        for (const auto& [reason, share] : gpu.throttle) {
            reasons.push_back(formatted("{} {} of the time", reason, percent_text(share)));
        }
        if (reasons.empty()) continue;
        out += labelled(out.empty() ? "Throttle" : "",
                        formatted("GPU {}: {}", gpu.index, join(reasons, ", ")));
    }
    return out;
}

}  // namespace

std::string job_lines(const summary& run) {
    std::vector<std::string> parts = {shortened(shell_words(run.command), 160), outcome_text(run)};
    std::erase(parts, "");
    std::string out = parts.empty() ? "" : labelled("Job", join(parts, ": "));

    parts.clear();
    if (const auto cpu = statistics_of(run.host_metrics, metric::cpu)) {
        parts.push_back(formatted("{} busy on average", quantity_text(metric::cpu, cpu->mean)));
    }
    if (const auto rss = statistics_of(run.host_metrics, metric::rss)) {
        parts.push_back(formatted("{} resident at most", quantity_text(metric::rss, rss->max)));
    }
    return parts.empty() ? out : out + labelled("Host", join(parts, ", "));
}

// The first of each kind for each GPU, with a count of the rest.
std::string event_lines(const summary& run) {
    std::vector<const event*> firsts;
    std::map<std::pair<std::string, std::optional<int>>, int> counts;
    for (const auto& happened : run.events) {
        const bool explains_failure =
            (happened.kind == event_kind::suspects || happened.kind == event_kind::cuda_error) &&
            run.exit_code != 0;
        if (prominence_of(happened) == prominence::routine && !explains_failure) continue;
        if (++counts[{happened.kind, happened.gpu}] == 1) firsts.push_back(&happened);
    }
    std::string out;
    for (std::size_t i = 0; i < std::min(firsts.size(), max_events_shown); ++i) {
        const int more = counts[{firsts[i]->kind, firsts[i]->gpu}] - 1;
        out += labelled(i == 0 ? "Events" : "",
                        formatted("{:.1f} s: {}{}", to_seconds(firsts[i]->t), firsts[i]->text,
                                  more > 0 ? formatted(" (and {} more like it)", more) : ""));
    }
    if (firsts.size() > max_events_shown) out += labelled("", "report --json has the rest");
    return out;
}

std::string energy_text(const summary& run) {
    return formatted("{} ({}){}",
                     plus_minus_text(*run.energy_j, run.energy_error_j.value_or(0), "J"),
                     si_text(*run.energy_j / 3600, "Wh"),
                     run.energy_partial ? ", partial: some readings are missing" : "");
}

std::string outcome_text(const summary& run) {
    if (run.timed_out) return "timed out";
    if (run.signal) return "killed by " + signal_name(*run.signal);
    if (run.exit_code) return formatted("exit status {}", *run.exit_code);
    return run.complete == false ? "incomplete: still running, or its monitor was killed" : "";
}

std::string text_summary(const summary& run, result_style style, bool with_sparklines) {
    if (style == result_style::sections) return original_sections(run);
    const std::string remarks = message_lines(run) + throttle_lines(run) + event_lines(run);
    return original_block(run) + '\n' + job_lines(run) + energy_lines(run) + gpu_tables(run) +
           (with_sparklines ? sparklines(run) : "") + region_table(run) + depth_tables(run) +
           (remarks.empty() ? "" : '\n' + remarks) +
           finding_lines(run);  // last, where they stay on the screen however many GPUs there are
}

}  // namespace gpumon
