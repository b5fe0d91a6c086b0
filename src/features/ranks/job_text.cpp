#include "features/ranks/job_text.hpp"

#include <algorithm>

#include "analysis/statistics/inference.hpp"
#include "base/text/escape.hpp"
#include "base/text/format.hpp"
#include "features/limits/section.hpp"
#include "features/regions/section.hpp"
#include "features/text_summary.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"
#include "report/text_table.hpp"

namespace gpumon {
namespace {

// Energy stands first, and has no metric.
constexpr auto job_columns = std::to_array<std::pair<const char*, std::optional<metric>>>({
    {"energy", {}},
    {"power", metric::power},
    {"SM clock", metric::sm_clock},
    {"util", metric::util},
    {"SM active", metric::sm_active},
    {"DRAM", metric::dram_active},
});

std::string count_text(std::size_t count, const char* thing) {
    return formatted("{} {}{}", count, thing, count == 1 ? "" : "s");
}

}  // namespace

std::vector<std::vector<std::string>> job_gpu_cells(const job_summary& job, std::size_t most) {
    const bool is_cut = job.gpus.size() > most;
    std::vector<const job_gpu*> shown = job.most_unusual(is_cut ? most - 3 : most);
    if (!is_cut) std::sort(shown.begin(), shown.end());
    std::vector<std::vector<std::string>> rows = {{is_cut ? "The most unusual GPUs" : "GPU"}};
    for (const job_gpu* gpu : shown) rows.push_back({shortened(gpu->name(), 40)});
    if (is_cut) rows.insert(rows.end(), {{"least of all"}, {"median"}, {"most"}});
    for (const auto& column : job_columns) {
        const auto id = column.second;
        const auto value_of = [&](const job_gpu& gpu) {
            return id ? gpu.mean(*id) : gpu.totals.energy.joules;
        };
        round_values all;
        for (const job_gpu& gpu : job.gpus) all.push_back(value_of(gpu));
        const std::vector<double> known = present(all);
        if (known.empty()) continue;
        round_values values;
        for (const job_gpu* gpu : shown) values.push_back(value_of(*gpu));
        if (is_cut)
            values.insert(values.end(),
                          {*std::min_element(known.begin(), known.end()), median_of(known),
                           *std::max_element(known.begin(), known.end())});
        rows[0].emplace_back(column.first);
        for (std::size_t i = 0; i < values.size(); ++i)
            rows[i + 1].push_back(!values[i] ? "-"
                                  : id       ? quantity_text(*id, *values[i])
                                             : si_text(*values[i], "J"));
    }
    return rows;
}

named<std::string> job_caveats(const job_summary& job) {
    named<std::string> lines;
    if (!job.missing_ranks.empty())
        lines.emplace_back("Missing", formatted("No recording of {}: their outcome is unknown, and "
                                                "GPUs or time that only they saw are not counted.",
                                                ranks_text(job.missing_ranks)));
    if (job.may_count_twice)
        lines.emplace_back("Doubt",
                           "Some GPUs have no UUID, as in a table without its folder. If several "
                           "ranks recorded one, it is counted for each.");
    std::set<std::string> remarks;
    for (const job_gpu& gpu : job.gpus) {
        const auto& remark = gpu.totals.energy.remark;
        if (remark && remarks.size() < 3 && remarks.insert(*remark).second)
            lines.emplace_back("Note", gpu.name() + ": " + *remark);
    }
    return lines;
}

std::string job_text(const job_summary& job) {
    const summary& whole = job.whole;
    const auto cards = std::count_if(whole.gpus.begin(), whole.gpus.end(),
                                     [](const gpu_summary& gpu) { return !gpu.mig; });
    std::string out =
        job_lines(whole) +
        labelled("Ranks",
                 formatted("{} of {} on {}, over {}", count_text(job.ranks.size(), "recording"),
                           count_text(static_cast<std::size_t>(cards), "GPU"),
                           count_text(job.host_count, "host"),
                           duration_text(to_seconds(whole.elapsed))));

    out += labelled(
        "Energy", whole.energy_j
                      ? energy_text(whole) + (job.may_count_twice ? "" : "; each GPU counted once")
                      : "unknown: no power was recorded");
    for (const auto& [label, text] : job_caveats(job)) out += labelled(label, text);
    out += labelled("Clocks", job.clock);
    text_table cells("lr");
    for (auto& each : job_gpu_cells(job, 8)) cells.add(std::move(each));
    if (!job.gpus.empty()) out += '\n' + cells.text();
    const std::string remarks = message_lines(whole) + event_lines(whole);
    return out + region_table(whole) + (remarks.empty() ? "" : '\n' + remarks) +
           finding_lines(whole);
}

}  // namespace gpumon
