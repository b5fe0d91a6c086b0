#include "features/page.hpp"

#include <algorithm>

#include "base/text/escape.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/charts/lanes.hpp"
#include "features/charts/line_charts.hpp"
#include "features/crashes/post_mortem.hpp"
#include "features/kernels/section.hpp"
#include "features/regions/section.hpp"
#include "features/text_summary.hpp"
#include "report/html.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

using cell_rows = std::vector<std::vector<std::string>>;

constexpr std::size_t max_rows = 200;
constexpr std::size_t longest_cell = 500;

std::string tile(const char* name, const std::string& value) {
    return formatted("<div><dt>{}</dt><dd>{}</dd></div>", name, html_text(value));
}

std::string heading(const summary& run, const std::string& title) {
    std::string tiles = tile("Time", duration_text(to_seconds(run.elapsed)));
    if (run.energy_j) {
        tiles += tile(run.energy_partial ? "Energy (partial)" : "Energy",
                      plus_minus_text(*run.energy_j, run.energy_error_j.value_or(0), "J"));
    }
    if (!run.gpus.empty()) {
        const gpu_summary& first = run.gpus[0];
        const bool are_alike = std::all_of(run.gpus.begin(), run.gpus.end(),
                                           [&](const auto& gpu) { return gpu.name == first.name; });
        tiles +=
            tile("GPUs", std::to_string(run.gpus.size()) +
                             (are_alike && first.name ? " × " + shortened(*first.name, 60) : ""));
        if (first.host)
            tiles += first.host == run.gpus.back().host
                         ? tile("Host", shortened(*first.host, 60))
                         : tile("Hosts",
                                shortened(*first.host + " to " + run.gpus.back().host.value_or("?"),
                                          60));
    }
    if (const std::string ending = outcome_text(run); !ending.empty())
        tiles += tile("Outcome", ending);
    return formatted("<h1>{}</h1>\n<dl class=\"tiles\">{}</dl>\n", html_text(title), tiles);
}

std::string verdict_list(const verdict& judged) {
    std::string items;
    for (const finding& each : judged.findings) {
        items += formatted("<li><b>{}</b><span>{}</span></li>\n", html_text(each.id),
                           html_text(each.text));
    }
    for (const std::string& text : judged.undecided) {
        items += formatted("<li class=\"unclear\"><b>unclear</b><span>{}</span></li>\n",
                           html_text(text));
    }
    return formatted("<ol class=\"findings\">\n{}</ol>\n", items);
}

std::string faults(const summary& run) {
    const std::vector<std::string> lines = post_mortem(run);
    std::string items;
    for (std::size_t i = 1; i < lines.size(); ++i)
        items += formatted("<li><span>{}</span></li>\n", html_text(lines[i]));
    return items.empty()
               ? ""
               : formatted("<h2>What went wrong</h2>\n<ol class=\"findings died\">\n{}</ol>\n",
                           items);
}

std::string depth(const summary& run) {
    std::string out;
    if (run.trace) {
        out = html_table(kernel_cells(*run.trace, max_rows, 90), "lr");
        if (!run.trace->copies.empty()) out += html_table(copy_cells(*run.trace), "llr");
    }
    for (const auto& [label, text] : depth_remarks(run, max_rows))
        out += formatted("<p>{}</p>\n", html_text(text));
    return out.empty() ? "" : "<h2>Inside the job</h2>\n" + out;
}

std::string timeline(const summary& run, const chart_data& shape) {
    if (shape.buckets().empty()) return "";
    return formatted(R"(<h2>Over time</h2>
<p>Drag to zoom; double-click or press Escape to go back.{}{}{}</p>
<div id="timeline" data-seconds="{}">{}{}<div id="cursor" hidden></div><div id="selection" hidden></div></div>
)",
                     run.gpus.size() > 1 ? " Click a GPU to see it alone." : "",
                     run.regions.empty() ? "" : " Click a region's name to shade it.",
                     shape.is_thinned() ? " Each point is the mean of several rows, and the band "
                                          "runs from their least to their greatest."
                                        : "",
                     to_seconds(run.elapsed), html_lanes(run, shape), html_charts(run, shape));
}

std::string phases(const summary& run) {
    if (run.phases.size() < 2) return "";
    std::string out = "<h2>Phases</h2>\n";
    for (const phase& each : run.phases) {
        out += formatted("<h3>From {}, for {}</h3>\n{}", duration_text(to_seconds(each.t)),
                         duration_text(to_seconds(each.duration)), verdict_list(each.judged));
    }
    return out;
}

std::string regions(const summary& run) {
    if (run.regions.empty()) return "";
    std::string out = "<h2>Regions</h2>\n" +
                      html_table(region_cells(run, max_rows, 80), "lrrrrrrrrl") +
                      formatted("<p>{}</p>\n", html_text(region_notes(run, max_rows)));
    for (std::size_t i = 0; i < std::min<std::size_t>(run.regions.size(), 20); ++i) {
        const region_summary& region = run.regions[i];
        if (region.activity_blurred ||
            region.judged.findings.size() + region.judged.undecided.size() == 0)
            continue;
        out += formatted("<h3>{}</h3>\n{}", html_text(shortened(region.name, 200)),
                         verdict_list(region.judged));
    }
    return out;
}

template <typename Record>
std::string notes(const char* title, const std::vector<Record>& list, std::int64_t omitted = 0) {
    if (list.empty()) return "";
    cell_rows rows = {{"time", "text"}};
    for (std::size_t i = 0; i < list.size(); ++i) {
        if (i < max_rows / 2 || i + max_rows / 2 >= list.size()) {
            rows.push_back({formatted("{:.3f} s", to_seconds(list[i].t)),
                            shortened(list[i].text, longest_cell)});
        }
    }
    omitted += std::ssize(list) - std::ssize(rows) + 1;
    return formatted(
        "<h2>{}</h2>\n{}{}", title, html_table(rows, "rl"),
        omitted > 0 ? formatted("<p>{} more, from the middle, are in the recording.</p>\n", omitted)
                    : "");
}

std::string metric_table(const std::string& title, const metric_statistics& metrics, bool is_open) {
    cell_rows rows = {{"metric", "least", "mean", "most", "meaning"}};
    for (const auto& [name, found] : metrics) {
        const auto id = find_metric(name);
        if (!found || !id) continue;
        rows.push_back({name, quantity_text(*id, found->min), quantity_text(*id, found->mean),
                        quantity_text(*id, found->max), std::string(about(*id).meaning)});
    }
    if (rows.size() == 1) return "";
    return formatted("<details{}><summary>{}</summary>{}</details>\n", is_open ? " open" : "",
                     html_text(title), html_table(rows, "lrrrl"));
}

std::string metrics(const summary& run) {
    std::string out = "<h2>All metrics</h2>\n";
    for (const gpu_summary& gpu : run.gpus) {
        std::vector<std::string> parts = {"GPU " + gpu.label(),
                                          shortened(gpu.name.value_or(""), 60)};
        if (gpu.energy.joules)
            parts.push_back(si_text(*gpu.energy.joules, "J") + ", " +
                            gpu.energy.method.value_or(""));
        parts.push_back(gpu.energy.remark.value_or(""));
        std::erase(parts, "");
        out += metric_table(join(parts, " · "), gpu.metrics, run.gpus.size() == 1);
    }
    return out + metric_table("Host", run.host_metrics, run.gpus.size() <= 1);
}

}  // namespace

std::string html_page(const summary& run, const chart_data& shape) {
    return html_page_around(run, timeline(run, shape) + depth(run), metrics(run));
}

std::string html_page_around(const summary& run, const std::string& upper,
                             const std::string& lower) {
    const std::string title =
        run.command.empty() ? "GPU report" : shortened(shell_words(run.command), 300);
    std::vector<event> events = run.events;
    std::erase_if(events,
                  [](const event& each) { return prominence_of(each) == prominence::routine; });
    const std::string findings =
        run.gpus.empty() ? "<p>No GPU was recorded.</p>\n" : verdict_list(run.judged);
    return html_document(title, heading(run, title) + faults(run) + "<h2>Findings</h2>\n" +
                                    findings + upper + regions(run) + phases(run) +
                                    notes("Messages", run.messages, run.messages_omitted) +
                                    notes("Events", events) + lower + "<script>" + page_script +
                                    "</script>");
}

}  // namespace gpumon
