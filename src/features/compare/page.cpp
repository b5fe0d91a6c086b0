// A comparison as one page, with every run's time and energy as a dot.
#include <algorithm>

#include "base/text/format.hpp"
#include "features/compare/exports.hpp"
#include "features/compare/outline.hpp"
#include "features/compare/trial.hpp"
#include "report/html.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_cells_drawn = 60;
constexpr std::size_t max_dots = 100;

std::string dot_plot(const comparison& result, const char* name, const char* unit) {
    double most = 0;
    for (const cell_result& each : result.results) {
        if (const auto* found = each.find(name))
            most = std::max(most, *std::max_element(found->values.begin(), found->values.end()));
    }
    if (most <= 0) return "";
    std::string out =
        formatted("<h3>Each run's {}, from 0 to {}</h3>\n", name, si_text(most * 1.02, unit));
    for (std::size_t i = 0; i < std::min(result.results.size(), max_cells_drawn); ++i) {
        const measured_quantity* found = result.results[i].find(name);
        if (found == nullptr) continue;
        std::string dots;
        for (std::size_t run = 0; run < std::min(found->values.size(), max_dots); ++run) {
            dots += formatted(R"(<circle cx="{:.2f}%" cy="{}%" r="3"/>)",
                              found->values[run] / most / 1.02 * 100, 30 + run % 5 * 10);
        }
        const std::string label = formatted("{} {}", i + 1, result.results[i].label);
        out += formatted(
            R"(<div class="row lane dots"><div class="side" title="{}">{}</div><div class="plot"><svg class="time" role="img" aria-label="runs">{}</svg></div></div>)"
            "\n",
            html_text(shortened(label, 300)), html_text(shortened(label, 40)), dots);
    }
    return out;
}

}  // namespace

std::string comparison_html(const comparison& result) {
    std::string body = "<h1>gpu_monitor compare</h1>\n";
    for (const section& part : outline_of(result, 120)) {
        body += formatted("<h2>{}</h2>\n", html_text(part.title));
        for (const std::string& sentence : part.sentences)
            body += formatted("<p class=\"said\">{}</p>\n", html_text(sentence));
        if (!part.rows.empty()) body += html_table(part.rows, part.alignment);
        if (part.title == "Results")
            body += dot_plot(result, quantity::time, "s") + dot_plot(result, quantity::energy, "J");
    }
    return html_document("Comparison", body);
}

}  // namespace gpumon
