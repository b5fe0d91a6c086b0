#include "features/limits/section.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"
#include "report/text_table.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_findings_shown = 5;
constexpr std::size_t max_undecided_shown = 2;
constexpr std::size_t max_phases_shown = 6;
constexpr std::size_t sparkline_width = 48;

using trend = std::vector<std::optional<double>>;

// The mean over the GPUs, in at most sparkline_width steps.
trend pooled_trend(const summary& run, std::size_t which) {
    const std::size_t slices = run.gpus[0].trends[which].second.size();
    const std::size_t steps = std::min(slices, sparkline_width);
    trend pooled;
    for (std::size_t step = 0; step < steps; ++step) {
        double sum = 0;
        double count = 0;
        for (const gpu_summary& gpu : run.gpus) {
            for (std::size_t i = step * slices / steps; i < (step + 1) * slices / steps; ++i) {
                sum += gpu.trends[which].second[i].value_or(0);
                count += gpu.trends[which].second[i] ? 1 : 0;
            }
        }
        pooled.push_back(count > 0 ? std::optional(sum / count) : std::nullopt);
    }
    return pooled;
}

}  // namespace

std::string limit_text(const verdict& judged) {
    return judged.findings.empty() ? "-"
                                   : judged.findings[0].id + (judged.findings[0].likely ? "?" : "");
}

std::string finding_lines(const summary& run) {
    const auto& [findings, undecided] = run.judged;
    std::string out;
    std::vector<std::string> rest;
    for (std::size_t i = 0; i < findings.size(); ++i) {
        if (i < max_findings_shown) {
            out += labelled(formatted("{:9}{}. ", i == 0 ? "Findings" : "", i + 1),
                            formatted("{} [{}]", findings[i].text, findings[i].id));
        } else {
            rest.push_back(findings[i].id);
        }
    }
    if (!rest.empty())
        out += labelled("", "Also " + join(rest, ", ") + ": see report --json or --html.");
    for (std::size_t i = 0; i < std::min(undecided.size(), max_undecided_shown); ++i) {
        out += labelled(i == 0 ? "Unclear" : "", undecided[i]);
    }
    std::vector<std::string> phases;
    phases.reserve(run.phases.size());
    for (const phase& each : run.phases) {
        phases.push_back(
            formatted("{} for {}", each.limit, duration_text(to_seconds(each.duration))));
    }
    if (phases.size() > max_phases_shown) {
        phases.resize(max_phases_shown);
        phases.back() = formatted("{} more", run.phases.size() - max_phases_shown + 1);
    }
    if (phases.size() > 1) out += labelled("Phases", join(phases, ", then "));
    return out.empty() ? out : '\n' + out;
}

std::string sparklines(const summary& run) {
    text_table table("lll");
    for (std::size_t which = 0; !run.gpus.empty() && which < run.gpus[0].trends.size(); ++which) {
        const metric id = run.gpus[0].trends[which].first;
        const trend values = pooled_trend(run, which);
        if (values.size() < 4) break;
        const auto most = *std::max_element(values.begin(), values.end());
        if (!most) continue;
        const double top = about(id).unit == unit::ratio ? 1 : *most;
        table.add({std::string(about(id).name), sparkline(values, top),
                   "0 to " + quantity_text(id, top) + (run.gpus.size() > 1 ? " a GPU" : "")});
    }
    return table.size() == 0 ? "" : '\n' + table.text();
}

}  // namespace gpumon
