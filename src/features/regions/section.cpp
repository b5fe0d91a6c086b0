#include "features/regions/section.hpp"

#include <algorithm>
#include <span>

#include "base/text/format.hpp"
#include "features/limits/section.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"
#include "report/text_table.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_regions_shown = 8;
constexpr std::size_t longest_name_shown = 24;
constexpr std::size_t max_messages_shown = 5;

std::string activity_text(const region_summary& region, std::optional<double> share) {
    if (!share) return "-";
    return formatted("{}{:.0f}%", region.activity_blurred ? "~" : "", *share * 100);
}

std::vector<std::string> cells_of(const region_summary& region, std::size_t longest_name) {
    return {shortened(region.name, longest_name),
            std::to_string(region.count) + (region.unfinished > 0 ? "*" : ""),
            duration_text(region.time_s),
            region.deviation_s ? plus_minus_text(region.mean_s, *region.deviation_s, "s")
                               : duration_text(region.mean_s),
            region.energy_j ? plus_minus_text(*region.energy_j, *region.energy_error_j, "J") : "-",
            region.mean_power_w ? quantity_text(metric::power, *region.mean_power_w) : "-",
            activity_text(region, region.sm_active),
            activity_text(region, region.dram_active),
            region.peak_memory_bytes ? si_text(*region.peak_memory_bytes, "B") : "-",
            limit_text(region.judged)};
}

}  // namespace

std::vector<std::vector<std::string>> region_cells(const summary& run, std::size_t most,
                                                   std::size_t longest_name) {
    std::vector<std::vector<std::string>> rows = {
        {"Region", "count", "total", "mean", "energy", "power", "SM", "DRAM", "memory", "limit"}};
    for (std::size_t i = 0; i < std::min(run.regions.size(), most); ++i)
        rows.push_back(cells_of(run.regions[i], longest_name));
    return rows;
}

std::string region_notes(const summary& run, std::size_t most) {
    const std::span shown(run.regions.data(), std::min(run.regions.size(), most));

    const auto any = [&](auto holds) { return std::any_of(shown.begin(), shown.end(), holds); };
    std::string notes = "In host time: GPU work counts where it runs, not where it was queued.";
    if (any([](const auto& r) { return r.unfinished > 0; })) {
        notes += " * Unfinished: still open when its process or the run ended.";
    }
    if (any([](const auto& r) { return r.activity_blurred && r.sm_active; })) {
        notes += " ~ Too short to tell from its surroundings.";
    }
    if (any([](const auto& r) { return r.energy_partial; })) {
        notes += " Some power readings are missing, so energy is partial.";
    }
    if (run.gpus.size() > 1) notes += " Energy is all GPUs'; activity is the busiest one's.";
    if (shown.size() < run.regions.size()) {
        notes += formatted(" report --json has {} more.", run.regions.size() - shown.size());
    }
    return notes;
}

std::string region_table(const summary& run) {
    if (run.regions.empty()) return "";
    text_table table("lrrrrrrrrl");
    for (auto& cells : region_cells(run, max_regions_shown, longest_name_shown))
        table.add(std::move(cells));
    return '\n' + table.text() + labelled("", region_notes(run, max_regions_shown));
}

std::string message_lines(const summary& run) {
    std::string out;
    const std::size_t first =
        run.messages.size() - std::min(run.messages.size(), max_messages_shown);
    if (const auto earlier = static_cast<std::int64_t>(first) + run.messages_omitted; earlier > 0) {
        out += labelled("Messages", formatted("{} earlier, and then:", earlier));
    }
    for (std::size_t i = first; i < run.messages.size(); ++i) {
        out += labelled(out.empty() ? "Messages" : "",
                        formatted("{:.1f} s: {}", to_seconds(run.messages[i].t),
                                  shortened(run.messages[i].text, 78)));
    }
    if (run.lost_marks > 0) {
        out += labelled("Lost",
                        formatted("{} messages and region edges, for want of room in the channel",
                                  run.lost_marks));
    }
    return out;
}

}  // namespace gpumon
