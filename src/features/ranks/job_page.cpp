#include "features/ranks/job_page.hpp"

#include <numeric>

#include "analysis/statistics/inference.hpp"
#include "features/charts/lanes.hpp"
#include "features/charts/line_charts.hpp"
#include "features/charts/time_scale.hpp"
#include "features/page.hpp"
#include "features/ranks/job_text.hpp"
#include "features/text_summary.hpp"
#include "report/html.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_bands = 16;
constexpr std::size_t unusual_lanes = 6;
constexpr std::size_t max_rank_rows = 64;

using gpu_span = std::span<const job_gpu>;

std::vector<double> values_at(gpu_span gpus, std::size_t slot, load_strip::series which) {
    round_values values;
    for (const job_gpu& gpu : gpus) values.push_back(gpu.strip.at(slot, which));
    return present(values);
}

double sum_of(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
}

// The height is the mean load.
std::string load_lane(gpu_span gpus, const std::string& name, const time_scale& scale) {
    std::string outline = formatted("M0 {}", time_scale::height);
    for (std::size_t slot = 0; slot < load_strip::slot_count; ++slot) {
        const auto loads = values_at(gpus, slot, load_strip::load);
        const double load = loads.empty() ? 0 : sum_of(loads) / static_cast<double>(loads.size());
        outline += formatted("H{}V{}", scale.x(gpus[0].strip.width() * static_cast<long>(slot)),
                             std::lround(time_scale::height * (1 - load)));
    }
    return html_lane(
        formatted(R"(<span title="{}">{}</span>)", html_text(name), html_text(shortened(name, 34))),
        time_scale::picture("load", formatted(R"(<path class="work" d="{}H{}V{}z"/>)", outline,
                                              time_scale::width, time_scale::height)));
}

std::string load_lanes(const job_summary& job, const time_scale& scale) {
    const gpu_span all = job.gpus;
    const std::size_t band = (all.size() - 1) / max_bands + 1;
    std::string out;
    for (const job_gpu* gpu : job.most_unusual(band > 1 ? unusual_lanes : 0))
        out += load_lane({gpu, 1}, gpu->name(), scale);
    if (band > 1) out += "<br>";
    for (std::size_t first = 0; first < all.size(); first += band) {
        const gpu_span some = all.subspan(first, std::min(band, all.size() - first));
        out += load_lane(some,
                         some.size() == 1 ? some[0].name()
                                          : formatted("{} GPUs, {} to {}", some.size(),
                                                      some.front().totals.host.value_or("?"),
                                                      some.back().totals.host.value_or("?")),
                         scale);
    }
    return out;
}

std::string job_charts(const job_summary& job) {
    const micros width = job.gpus[0].strip.width();
    chart_data shape({.interval = width, .gpus = std::vector<device>(3)});
    for (std::size_t slot = 0; slot < load_strip::slot_count; ++slot) {
        row made{.t = width * static_cast<long>(slot) + width / 2,
                 .gpus = std::vector<readings>(3)};
        const auto loads = values_at(job.gpus, slot, load_strip::load);
        const auto watts = values_at(job.gpus, slot, load_strip::power);
        if (!watts.empty()) made.gpus[0].set(metric::power, sum_of(watts));
        if (!loads.empty()) {
            made.gpus[0].set(metric::util, median_of(loads));
            made.gpus[1].set(metric::util, *std::min_element(loads.begin(), loads.end()));
            made.gpus[2].set(metric::util, *std::max_element(loads.begin(), loads.end()));
        }
        if (!loads.empty() || !watts.empty()) shape.add(made);
    }
    return html_chart(metric::util, "Load",
                      "The median GPU's in blue, the least in orange and the most in green.", shape,
                      {"median", "least", "most"}, job.whole.elapsed) +
           html_chart(metric::power, "Power", "Of all the GPUs that were being recorded.", shape,
                      {"all"}, job.whole.elapsed);
}

std::string job_timeline(const job_summary& job) {
    if (job.gpus.empty()) return "";
    return formatted(R"(<h2>Over time</h2>
<p>A lane's height is its load: SM activity, or else utilisation.{} Drag to zoom. Clocks: {}.</p>
<div id="timeline" class="ranks" data-seconds="{}">{}{}<div id="cursor" hidden></div><div id="selection" hidden></div></div>
)",
                     job.gpus.size() > max_bands
                         ? " The most unusual GPUs come first, and then all in groups."
                         : "",
                     html_text(job.clock), to_seconds(job.whole.elapsed),
                     html_lane_box("", load_lanes(job, {job.whole.elapsed}), ""), job_charts(job));
}

// Of very many, those that failed and those that ended last.
std::string rank_table(std::vector<rank_summary> ranks) {
    const std::size_t count = ranks.size();
    if (count > max_rank_rows) {
        std::stable_sort(ranks.begin(), ranks.end(), [](const auto& a, const auto& b) {
            return std::pair(a.failed(), a.end()) > std::pair(b.failed(), b.end());
        });
        ranks.resize(max_bands);
    }
    std::vector<std::vector<std::string>> rows = {{"recording", "outcome", "start", "end"}};
    for (const rank_summary& each : ranks) {
        rows.push_back({shortened(each.name(), 80),
                        outcome_text({.exit_code = each.exit_code,
                                      .signal = each.signal,
                                      .timed_out = each.timed_out,
                                      .complete = each.complete}),
                        formatted("{:.2f} s", to_seconds(each.start)),
                        formatted("{:.2f} s", to_seconds(each.end()))});
    }
    return "<h2>Ranks</h2>\n" + html_table(rows, "llr") +
           (count > ranks.size()
                ? formatted("<p>Of {}, these failed or ended last. report --json has all.</p>\n",
                            count)
                : "");
}

}  // namespace

std::string html_job_page(const job_summary& job) {
    std::string caveats;
    for (const auto& [label, text] : job_caveats(job))
        caveats += formatted("<p class=\"said\">{}</p>\n", html_text(text));
    return html_page_around(
        job.whole,
        caveats + job_timeline(job) + "<h2>GPUs</h2>\n" + html_table(job_gpu_cells(job, 19), "lr"),
        rank_table(job.ranks));
}

}  // namespace gpumon
