#include "features/kernels/kernel_plot.hpp"

#include <set>
#include <span>

#include "analysis/findings/finding.hpp"
#include "base/text/format.hpp"
#include "report/html.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_plotted_kernels = 120;
constexpr std::size_t max_named_kernels = 5;
// The area within the axes, in the picture's units.
constexpr double plot_left = 56;
constexpr double plot_top = 22;
constexpr double plot_width = 560;
constexpr double plot_height = 260;

double plot_x(double share) { return plot_left + share * plot_width; }
double plot_y(double share) { return plot_top + (1 - share) * plot_height; }

std::optional<double> busiest_pipe(const unit_shares& units) {
    return std::max({units[gpu_unit::tensor], units[gpu_unit::fp64], units[gpu_unit::fp32]});
}

std::string plot_axes() {
    std::string out;
    for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
        out += formatted(
            R"(<path class="grid" d="M{0} {2}v{3}M{4} {1}h{5}"/><text x="{0}" y="{6}" text-anchor="middle">{8}%</text><text x="{7}" y="{1}" dy="4" text-anchor="end">{8}%</text>)",
            plot_x(share), plot_y(share), plot_top, plot_height, plot_left, plot_width,
            plot_y(0) + 16, plot_left - 6, share * 100);
    }
    return out +
           formatted(
               R"svg(<text x="{}" y="{}" text-anchor="middle">DRAM bandwidth, of its peak</text><text transform="translate(12 {}) rotate(-90)" text-anchor="middle">Busiest arithmetic pipe</text>)svg",
               plot_x(0.5), plot_y(0) + 34, plot_y(0.5));
}

// Names the largest kernels, where that hides no other name.
class kernel_namer {
public:
    std::string name(const kernel_summary& kernel, double x, double y, double radius) {
        const std::string text = shortened(kernel.short_name, 28);
        const double width = 6.5 * static_cast<double>(text.size());
        const double left =
            x + radius + width < plot_x(1) ? x + radius + 3 : x - radius - 3 - width;
        const auto is_near = [&](const box& other) {
            return std::abs(other.y - y) < 13 && left < other.right && other.left < left + width;
        };
        if (taken_.size() == max_named_kernels || std::ranges::any_of(taken_, is_near)) return "";
        taken_.push_back({left, left + width, y});
        return formatted(R"(<text class="name" x="{:.0f}" y="{:.0f}" text-anchor="{}">{}</text>)",
                         left > x ? left : left + width, y + 4, left > x ? "start" : "end",
                         html_text(text));
    }

private:
    struct box {
        double left;
        double right;
        double y;
    };

    std::vector<box> taken_;
};

}  // namespace

void add_kernel_plot(section& into, const trace_summary& trace) {
    std::string discs;
    std::string names;
    std::set<std::string> classes;
    kernel_namer namer;
    const std::size_t count = std::min(trace.kernels.size(), max_plotted_kernels);
    for (const kernel_summary& each : std::span(trace.kernels).first(count)) {
        const auto pipe = each.units ? busiest_pipe(*each.units) : std::nullopt;
        const auto dram = each.units ? (*each.units)[gpu_unit::dram] : std::nullopt;
        if (!pipe || !dram || !each.share || each.communicates()) continue;
        const double radius = std::max(std::sqrt(*each.share) * 40, 2.0);
        const double x = plot_x(*dram);
        const double y = plot_y(*pipe);
        discs += formatted(
            R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{:.1f}"><title>{}: {} of the kernels' time; arithmetic {}, DRAM {}</title></circle>)",
            html_text(each.class_name), x, y, radius, html_text(shortened(each.short_name, 90)),
            share_text(*each.share), share_text(*pipe), share_text(*dram));
        names += namer.name(each, x, y, radius);
        classes.insert(each.class_name);
    }
    if (discs.empty()) {
        if (!trace.is_from_windows && !trace.kernels.empty())
            into.add_paragraph("", "Record with --explain to see what limits each kernel.");
        return;
    }
    std::string legend;
    for (const std::string& name : classes)
        legend += formatted("<span>{}</span> ", html_key(name, class_text({name})));
    into.add(picture{formatted(
        R"(<figure class="kernel-plot"><svg viewBox="0 0 {} {}" role="img" aria-label="Each kernel's arithmetic against its use of DRAM">{}{}{}</svg><div class="legend">{}</div>)"
        "<figcaption>A disc's area is its kernel's time. Near the top or the right edge, a kernel "
        "is at the card's limit; far from both, it has room to gain.</figcaption></figure>\n",
        plot_x(1) + 24, plot_y(0) + 42, plot_axes(), discs, names, legend)});
}

}  // namespace gpumon
