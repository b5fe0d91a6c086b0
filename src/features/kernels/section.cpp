#include "features/kernels/section.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/symbols.hpp"
#include "report/quantity.hpp"
#include "report/text_layout.hpp"
#include "report/text_table.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_kernels_shown = 8;

bool has_untimed(const trace_summary& trace) {
    const auto lacks_times = [](const auto& each) { return each.untimed > 0; };
    return std::any_of(trace.kernels.begin(), trace.kernels.end(), lacks_times) ||
           std::any_of(trace.copies.begin(), trace.copies.end(), lacks_times);
}

std::string gap_text(const gap_summary& each, bool is_partial) {
    std::vector<std::string> longest;
    for (std::size_t i = 0; i < std::min<std::size_t>(each.longest.size(), 3); ++i) {
        longest.push_back(formatted("{} at {:.2f} s", duration_text(each.longest[i].duration_s),
                                    each.longest[i].t_s));
    }
    const std::string who =
        each.gpu ? formatted("GPU {}", *each.gpu) : "A GPU that is not recorded";
    if (is_partial)
        return formatted("{} worked for at least {}; with times missing, its gaps are unknown", who,
                         duration_text(each.busy_s));
    if (each.gaps == 0)
        return formatted("{} worked for {} without a gap", who, duration_text(each.busy_s));
    return formatted(
        "{} was idle for {} of the {} from its first work to its last, in {} {}; longest {}", who,
        duration_text(each.idle_s), duration_text(each.idle_s + each.busy_s), each.gaps,
        each.gaps == 1 ? "gap" : "gaps", join(longest, ", "));
}

void add_trace_remarks(named<std::string>& lines, const trace_summary& trace,
                       std::size_t kernels_shown) {
    std::vector<std::string> notes;
    const auto& kernels = trace.kernels;
    const auto shown_end =
        kernels.begin() + static_cast<long>(std::min(kernels_shown, kernels.size()));
    if (std::any_of(kernels.begin(), shown_end, [](const auto& each) { return each.shape_varies; }))
        notes.emplace_back("+ The shape varies; this is the longest launch's.");
    if (has_untimed(trace))
        notes.emplace_back(
            "* Some were unfinished, or a fault erased their times; totals leave those out.");
    if (kernels.size() > kernels_shown)
        notes.push_back(
            formatted("report --json has {} more kernels.", kernels.size() - kernels_shown));
    if (trace.lost > 0) notes.push_back(formatted("{} records were lost.", trace.lost));
    if (!notes.empty()) lines.emplace_back("", join(notes, " "));
    for (const gap_summary& each : trace.gaps)
        lines.emplace_back(&each == trace.gaps.data() ? "Gaps" : "",
                           gap_text(each, has_untimed(trace) || trace.lost > 0));
    if (const auto& paging = trace.managed_memory) {
        lines.emplace_back(
            "Managed",
            formatted("{:.0f} GPU and {:.0f} CPU page faults; {} migrated to the GPU and {} to the "
                      "host; {:.0f} reports of thrashing",
                      paging->gpu_faults, paging->cpu_faults, si_text(paging->to_device_bytes, "B"),
                      si_text(paging->to_host_bytes, "B"), paging->thrashings));
    }
}

std::string table_text(const char* alignment, std::vector<std::vector<std::string>> rows) {
    text_table table(alignment);
    for (auto& cells : rows) table.add(std::move(cells));
    return table.size() > 1 ? '\n' + table.text() : "";
}

}  // namespace

std::string shape_text(const std::vector<std::int64_t>& sizes) {
    std::vector<std::string> parts(sizes.size());
    std::transform(sizes.begin(), sizes.end(), parts.begin(),
                   [](auto size) { return std::to_string(size); });
    while (parts.size() > 1 && parts.back() == "1") parts.pop_back();
    return join(parts, "x");
}

std::vector<std::vector<std::string>> kernel_cells(const trace_summary& trace, std::size_t most,
                                                   std::size_t longest_name) {
    std::vector<std::vector<std::string>> rows = {
        {"Kernel", "count", "total", "mean", "grid", "block", "regs"}};
    for (std::size_t i = 0; i < std::min(trace.kernels.size(), most); ++i) {
        const kernel_summary& each = trace.kernels[i];
        rows.push_back({shortened(brief_name(each.name, longest_name), longest_name),
                        std::to_string(each.count) + (each.untimed > 0 ? "*" : ""),
                        each.total_s ? duration_text(*each.total_s) : "-",
                        !each.mean_s       ? "-"
                        : each.deviation_s ? plus_minus_text(*each.mean_s, *each.deviation_s, "s")
                                           : duration_text(*each.mean_s),
                        shape_text(each.grid) + (each.shape_varies ? "+" : ""),
                        shape_text(each.block),
                        each.registers ? std::to_string(*each.registers) : "-"});
    }
    return rows;
}

std::vector<std::vector<std::string>> copy_cells(const trace_summary& trace) {
    std::vector<std::vector<std::string>> rows = {
        {"Copy", "host memory", "count", "bytes", "total", "rate"}};
    for (const copy_summary& each : trace.copies) {
        std::string direction = shortened(each.direction, 20);
        std::replace(direction.begin(), direction.end(), '_', ' ');
        rows.push_back({direction, shortened(each.host_memory.value_or("-"), 12),
                        std::to_string(each.count) + (each.untimed > 0 ? "*" : ""),
                        si_text(each.bytes, "B"), each.total_s ? duration_text(*each.total_s) : "-",
                        each.bytes_per_s ? si_text(*each.bytes_per_s, "B/s") : "-"});
    }
    return rows;
}

named<std::string> depth_remarks(const summary& run, std::size_t kernels_shown) {
    named<std::string> lines;
    if (run.trace) add_trace_remarks(lines, *run.trace, kernels_shown);
    const char* label = "Counters";
    for (const gpu_summary& gpu : run.gpus) {
        if (!gpu.counters) continue;
        const counter_summary& each = *gpu.counters;
        lines.emplace_back(
            std::exchange(label, ""),
            formatted("GPU {}: {} samples over {}; SMs {} active; DRAM {} read, {} written; PCIe "
                      "{} in, {} out",
                      gpu.index, each.samples, duration_text(each.covered_s),
                      percent_text(each.sm_active_s / each.covered_s),
                      si_text(each.dram_read_bytes, "B"), si_text(each.dram_write_bytes, "B"),
                      si_text(each.pcie_rx_bytes, "B"), si_text(each.pcie_tx_bytes, "B")));
    }
    return lines;
}

std::string depth_tables(const summary& run) {
    std::string out;
    if (run.trace)
        out = table_text("lr", kernel_cells(*run.trace, max_kernels_shown, 40)) +
              table_text("llr", copy_cells(*run.trace));
    const auto remarks = depth_remarks(run, max_kernels_shown);
    if (!remarks.empty()) out += '\n';
    for (const auto& [label, text] : remarks) out += labelled(label, text);
    return out;
}

}  // namespace gpumon
