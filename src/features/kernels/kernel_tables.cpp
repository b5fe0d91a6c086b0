#include "features/kernels/kernel_tables.hpp"

#include "base/text/format.hpp"
#include "features/summary.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_region_rates_on_screen = 6;
constexpr std::size_t max_full_name_width = 1500;
// A class with less of the kernels' time than this is left to the JSON.
constexpr double min_shown_class_share = 0.005;

std::string precision_text(const std::string& name) {
    return name == name_of(precision::bf16_or_fp16) ? "16-bit" : shortened(name, 6);
}

table_cell kernel_limit_cell(const kernel_summary& kernel) {
    if (kernel.limit) return limit_text(*kernel.limit, kernel.units);
    return kernel.is_inseparable ? "?" : "-";
}

table_cell metered_share(std::optional<double> share) {
    return share ? table_cell(share_text(*share), {.sort_key = share, .bar = share}) : "-";
}

// "631 TFLOP/s in bf16, 59% of the peak"
std::string rate_text(const arithmetic_rate& rate) {
    const double teraflops = rate.flop_per_s / 1e12;
    return formatted("{}{:.{}f} TFLOP/s in {}{}, {} of the peak",
                     rate.is_upper_bound ? "at most " : "", teraflops,
                     decimals_for_three_digits(teraflops), precision_text(rate.precision_name),
                     rate.precision_name == "mixed" ? " precision" : "",
                     share_text(rate.flop_per_s / rate.peak_flop_per_s));
}

}  // namespace

std::string class_text(const class_summary& kind) {
    const std::string name = kind.name == name_of(kernel_class::cast_or_copy)
                                 ? "casts and copies"
                                 : shortened(kind.name, 20);
    return kind.precision_name ? formatted("{} ({})", name, precision_text(*kind.precision_name))
                               : name;
}

table_cell launch_count_cell(std::int64_t count, std::int64_t untimed) {
    return {std::to_string(count) + (untimed > 0 ? "*" : ""),
            {.sort_key = static_cast<double>(count)}};
}

table class_table(const trace_summary& trace, std::optional<double> to_step) {
    table made{{"GPU time by class", "share", to_step ? "a step" : "total", "limit"}, "lrrl"};
    if (trace.classes.size() == 1 && trace.classes[0].name == name_of(kernel_class::other))
        return made;
    for (const class_summary& each : trace.classes) {
        if (each.share < min_shown_class_share) continue;
        made.rows.push_back({{class_text(each), {.colour = each.name}},
                             metered_share(each.share),
                             quantity{each.total_s * to_step.value_or(1), unit::seconds},
                             each.limit ? limit_text(*each.limit, each.units) : "-"});
    }
    made.drop_empty_columns();
    return made;
}

// A screen has room for either the launches' shapes or the limits that counters show.
table kernel_table(std::span<const kernel_summary> kernels, bool is_brief,
                   std::optional<double> to_step) {
    const bool has_counters = std::ranges::any_of(
        kernels, [](const kernel_summary& each) { return each.units || each.is_inseparable; });
    const bool has_types = std::ranges::any_of(
        kernels, [](const kernel_summary& each) { return each.precision_name.has_value(); });
    const bool shows_shapes = !is_brief || !has_counters;
    const bool shows_limits = !is_brief || has_counters;
    const bool shows_totals = !is_brief || !to_step;
    table made{{"Kernel", "class", "type", "share", "a step", "count", "total", "mean", "grid",
                "block", "regs", "limit"},
               "lllrrrrrrrrl"};
    made.is_searchable = true;
    made.minor_titles = {"type", "count", "mean", "grid", "block", "regs"};
    if (to_step) made.minor_titles.emplace_back("total");
    const std::size_t name_width = !is_brief ? 90 : has_types || has_counters ? 28 : 34;
    for (const kernel_summary& each : kernels) {
        const auto if_shown = [](bool is_shown, table_cell cell) {
            return is_shown ? std::move(cell) : "-";
        };
        made.rows.push_back(
            {{shortened(each.short_name.empty() ? each.name : each.short_name, name_width),
              {.full_text = is_brief ? "" : shortened(each.name, max_full_name_width)}},
             if_shown(!is_brief, {class_text({each.class_name}), {.colour = each.class_name}}),
             each.precision_name ? precision_text(*each.precision_name) : "-",
             metered_share(each.share),
             if_shown(to_step && each.total_s,
                      quantity{each.total_s.value_or(0) * to_step.value_or(0), unit::seconds}),
             if_shown(shows_totals, launch_count_cell(each.count, each.untimed)),
             if_shown(shows_totals, quantity{each.total_s, unit::seconds}),
             quantity{each.mean_s, unit::seconds, shows_shapes ? each.deviation_s : std::nullopt},
             if_shown(shows_shapes, shape_text(each.grid) + (each.shape_varies ? "+" : "")),
             if_shown(shows_shapes, shape_text(each.block)),
             if_shown(shows_shapes, quantity{each.registers, unit::number}),
             if_shown(shows_limits, kernel_limit_cell(each))});
    }
    made.drop_empty_columns();
    return made;
}

void add_arithmetic_lines(section& into, const summary& job, bool is_brief) {
    const trace_summary& trace = *job.trace;
    // Only a terminal shows a paragraph's label.
    const char* label = "Executed";
    const auto add = [&](const std::string& text) {
        into.add_paragraph(std::exchange(label, ""), is_brief ? text : "Executed " + text + '.');
    };
    if (trace.arithmetic)
        add(formatted("{}{}{}", rate_text(*trace.arithmetic), job.steady ? ", over the loop" : "",
                      trace.gaps.size() > 1 ? ", on each GPU" : ""));
    const std::size_t all = trace.arithmetic_by_region.size();
    const std::size_t shown = is_brief ? std::min(all, max_region_rates_on_screen) : all;
    for (const region_arithmetic& each : std::span(trace.arithmetic_by_region).first(shown))
        add(formatted("{}, in region {}", rate_text(each), shortened(each.region, 30)));
    if (shown < all) into.add_paragraph("", formatted("report --json has {} more.", all - shown));
}

}  // namespace gpumon
