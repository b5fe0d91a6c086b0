#include "features/charts/line_charts.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "features/charts/time_scale.hpp"
#include "report/html.hpp"
#include "report/quantity.hpp"

namespace gpumon {
namespace {

struct chart_kind {
    metric id;
    const char* title;
    double floor;  // below this throughout, there is nothing to see
};

// The others repeat one of these, and are in the table of metrics.
constexpr auto kinds = std::to_array<chart_kind>({
    {metric::util, "Utilisation", 0},
    {metric::sm_active, "SM activity", 0},
    {metric::power, "Power", 0},
    {metric::dram_active, "DRAM activity", 0.01},
    {metric::memory_util, "Memory utilisation", 0.01},
    {metric::tensor_active, "Tensor pipe", 0.01},
    {metric::fp64_active, "FP64 pipe", 0.01},
    {metric::fp32_active, "FP32 pipe", 0.01},
    {metric::fp16_active, "FP16 pipe", 0.01},
    {metric::sm_occupancy, "Occupancy", 0.01},
    {metric::pcie_rx, "PCIe, host to device", 2e8},
    {metric::pcie_tx, "PCIe, device to host", 2e8},
    {metric::nvlink_rx, "NVLink in", 2e8},
    {metric::nvlink_tx, "NVLink out", 2e8},
    {metric::memory_usage, "Memory in use", 0},
    {metric::job_memory, "The job's memory", 1},
    {metric::sm_clock, "SM clock", 0},
    {metric::temp, "Temperature", 0},
    {metric::cpu, "Host CPU", 0},
    {metric::rss, "Host memory", 0},
});

constexpr auto counter_kinds = std::to_array<chart_kind>({
    {metric::sm_active, "SM activity, from the counters", 0},
    {metric::dram_bandwidth, "DRAM traffic, from the counters", 0},
    {metric::pcie_rx, "PCIe, host to device, from the counters", 2e8},
    {metric::pcie_tx, "PCIe, device to host, from the counters", 2e8},
});

// Where one line's values are.
struct line_source {
    const chart_data& shape;
    std::size_t place;
    std::string style;
    std::string name;
};

struct y_axis {
    double top;
    double per_unit;
    std::string unit_text;
};

y_axis axis_for(metric id, double most) {
    const unit of = about(id).unit;
    if (of == unit::ratio) return {1, 0.01, "%"};
    const double decade = std::pow(10, std::floor(std::log10(std::max(most, 1.0))));
    double top = 10 * decade;
    for (const double step : {8.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.5, 1.0}) {
        if (step * decade >= most) top = step * decade;
    }
    if (of != unit::bytes && of != unit::bytes_per_s)
        return {top, 1, of == unit::celsius ? "°C" : std::string(unit_name(of))};
    const auto [prefix, factor] = si_prefix(top);
    return {top, factor, formatted("{}B{}", prefix, of == unit::bytes ? "" : "/s")};
}

// The mean as a line, and where rows were thinned, their range as a band. Both break at a gap.
std::string series(const chart_data& shape, std::size_t place, metric id, const time_scale& scale,
                   double top) {
    std::string line;
    std::string band;
    std::vector<std::string> way_back;
    const auto close = [&] {
        if (way_back.size() == 1) line += "h0";  // a lone reading is a dot
        for (; !way_back.empty(); way_back.pop_back())
            band += way_back.back() + (way_back.size() == 1 ? "z" : "");
    };
    for (const chart_data::bucket& bucket : shape.buckets()) {
        const chart_data::column_digest& digest = bucket.digests[place];
        const auto mean = digest.means.mean(id);
        if (!mean || bucket.follows_gap) close();
        if (!mean) continue;
        const long x = scale.x((bucket.first + bucket.last) / 2);
        const auto point = [&](char lead, double value) {
            return formatted("{}{} {}", lead, x,
                             std::lround((1 - value / top) * time_scale::height));
        };
        line += point(way_back.empty() ? 'M' : ' ', *mean);
        band += point(way_back.empty() ? 'M' : ' ', digest.range.most(id));
        way_back.push_back(point(' ', digest.range.least(id)));
    }
    close();
    return (shape.is_thinned() ? formatted(R"(<path class="band" d="{}"/>)", band) : "") +
           formatted(R"(<path class="line" d="{}"/>)", line);
}

// Empty if there is nothing to see.
std::string chart(const chart_kind& kind, const char* id_prefix, std::string_view caption,
                  const std::vector<line_source>& lines, const time_scale& scale,
                  std::vector<std::string>& flat) {
    const metric_info& info = about(kind.id);
    double most = -1;
    for (const line_source& line : lines) {
        for (const chart_data::bucket& bucket : line.shape.buckets())
            most = std::max(most, bucket.digests[line.place].range.most(kind.id));
    }
    if (most >= 0 && most < kind.floor) flat.push_back(id_prefix + std::string(info.name));
    if (most < kind.floor) return "";

    const y_axis axis = axis_for(kind.id, most);
    std::string content = R"(<use href="#marks"/>)";
    for (const line_source& line : lines) {
        content += formatted(
            "\n"
            R"(<g class="series {}" data-name="{}">{}</g>)",
            line.style, line.name, series(line.shape, line.place, kind.id, scale, axis.top));
    }
    const double top = axis.top / axis.per_unit;
    return formatted(
        R"(<section class="chart" id="{0}" data-top="{1:g}" data-unit="{2}">
<header><h3>{3}</h3><output></output></header><p>{4}</p>
<div class="row"><div class="side y"><span>{1:g} {2}</span><span>{5:g}</span><span>0</span></div><div class="plot">{6}</div></div></section>
)",
        id_prefix + std::string(info.name), top, axis.unit_text, html_text(kind.title),
        html_text(caption), top / 2, time_scale::picture(html_text(kind.title), content));
}

}  // namespace

std::string html_chart(metric id, const char* title, std::string_view caption,
                       const chart_data& shape, const std::vector<std::string>& names,
                       micros elapsed) {
    std::vector<line_source> lines;
    lines.reserve(names.size());
    for (std::size_t slot = 0; slot < names.size(); ++slot)
        lines.push_back({shape, slot, formatted("g{}", slot), names[slot]});
    std::vector<std::string> flat;
    return chart({id, title, 0}, "", caption, lines, {elapsed}, flat);
}

std::string html_charts(const summary& run, const chart_data& shape) {
    std::string out;
    std::vector<std::string> flat;
    const std::vector<line_source> host = {{shape, run.gpus.size(), "host", ""}};
    std::vector<line_source> gpus;
    std::vector<line_source> counters;
    for (std::size_t slot = 0; slot < run.gpus.size(); ++slot) {
        const line_source& line = gpus.emplace_back(
            line_source{shape, slot, formatted("g{}", slot % 8), "GPU " + run.gpus[slot].label()});
        if (!shape.counters().empty())
            counters.push_back({shape.counters()[slot], 0, line.style, line.name});
    }
    for (const chart_kind& kind : counter_kinds)
        out += chart(kind, "fine_",
                     "Counted by the hardware for the whole card, at the rate of --counters.",
                     counters, {run.elapsed}, flat);
    for (const chart_kind& kind : kinds)
        out += chart(kind, "", about(kind.id).meaning,
                     about(kind.id).scope == scope::host ? host : gpus, {run.elapsed}, flat);
    if (!flat.empty())
        out += formatted("<p>Near zero throughout, and not drawn: {}.</p>\n", join(flat, ", "));
    return out;
}

}  // namespace gpumon
