#include "features/kernels/findings.hpp"

#include <algorithm>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

// Of the time from a GPU's first work to its last, so that start-up does not hide them.
constexpr double min_starved_share = 0.3;
constexpr double min_copying_share = 0.1;
constexpr std::int64_t min_launches = 1000;
// A graph's kernels follow each other more closely than this, and can do no better.
constexpr double min_mean_gap_s = 1.5e-6;
constexpr double min_pageable_bytes = 16e6;
constexpr double min_thrashings = 10;
constexpr double min_round_trip_bytes = 1e9;

std::vector<int> traced_gpus(const trace_summary& trace) {
    std::vector<int> indices;
    for (const gap_summary& each : trace.gaps) {
        if (each.gpu) indices.push_back(*each.gpu);
    }
    return indices;
}

void add_launch_bound(verdict& out, const trace_summary& trace, double elapsed_s) {
    finding found{"launch_bound"};
    double launches = 0;
    double busy_s = 0;
    double idle_s = 0;
    double gpus = 0;
    for (const gap_summary& each : trace.gaps) {
        const double starved_s = each.starved_busy_s + each.starved_idle_s;
        if (each.starved_launches < min_launches ||
            starved_s < min_starved_share * (each.busy_s + each.idle_s) ||
            each.starved_idle_s <
                std::max(0.3 * starved_s,
                         min_mean_gap_s * static_cast<double>(each.starved_launches))) {
            continue;
        }
        if (each.gpu) found.gpus.push_back(*each.gpu);
        launches += static_cast<double>(each.starved_launches);
        busy_s += each.starved_busy_s;
        idle_s += each.starved_idle_s;
        ++gpus;
    }
    if (gpus == 0) return;
    found.share = std::min((busy_s + idle_s) / gpus / elapsed_s, 1.0);
    found.cost = *found.share * 1.1;  // above the host_bound or few_sms that it explains
    found.evidence = {{"launches", launches},
                      {"mean_work_s", busy_s / launches},
                      {"mean_gap_s", idle_s / launches}};
    found.text = formatted(
        "For {} of the time, {} waited for launches, with {:.0f} of them running {} each and then "
        "pausing {} (a few us of that are the tracing's): fuse kernels, do more in each, or use "
        "CUDA "
        "graphs.",
        share_text(*found.share), found.gpus.empty() ? "the GPU" : gpus_text(found.gpus), launches,
        duration_text(busy_s / launches), duration_text(idle_s / launches));
    out.add(std::move(found));
}

void add_pageable_copies(verdict& out, const trace_summary& trace, double working_s,
                         double elapsed_s) {
    double bytes = 0;
    double seconds = 0;
    for (const copy_summary& each : trace.copies) {
        if (each.host_memory != "pageable" || !each.bytes_per_s) continue;
        bytes += *each.bytes_per_s * *each.total_s;  // of those that have times
        seconds += *each.total_s;
    }
    if (bytes < min_pageable_bytes || seconds == 0 || seconds < min_copying_share * working_s)
        return;
    const double share =
        std::min(seconds / static_cast<double>(trace.gaps.size()) / elapsed_s, 1.0);
    out.add(
        {"pageable_copies",
         formatted(
             "For {} of the time, {} was copied to or from pageable host memory, at {}: pin it "
             "(cudaMallocHost, pin_memory=True), which is faster and lets copies overlap kernels.",
             share_text(share), si_text(bytes, "B"), si_text(bytes / seconds, "B/s")),
         traced_gpus(trace),
         share,
         false,
         {{"bytes", bytes}, {"bytes_per_s", bytes / seconds}},
         share * 0.9});
}

void add_thrashing(verdict& out, const trace_summary& trace, double elapsed_s) {
    if (!trace.managed_memory) return;
    const paging_summary& paging = *trace.managed_memory;
    const double share = std::min(paging.migration_s / elapsed_s, 1.0);
    const bool is_reported = paging.thrashings >= min_thrashings;
    // Once in and once out looks the same, if the data is large.
    const bool is_likely =
        std::min(paging.to_device_bytes, paging.to_host_bytes) >= min_round_trip_bytes &&
        share >= 0.25;
    if (!is_reported && !is_likely) return;
    out.add({"page_thrashing",
             formatted("Managed memory {}thrashed: {} moved to the GPU and {} to the host, "
                       "with {:.0f} GPU faults, {:.0f} CPU faults and {:.0f} reports of thrashing"
                       "{}. Keep the host off those pages while kernels "
                       "run, prefetch or use cudaMemAdvise, and check that the data fits.",
                       is_reported ? "" : "likely ", si_text(paging.to_device_bytes, "B"),
                       si_text(paging.to_host_bytes, "B"), paging.gpu_faults, paging.cpu_faults,
                       paging.thrashings,
                       share >= 0.01 ? ", taking " + share_text(share) + " of the time" : ""),
             traced_gpus(trace),
             share,
             !is_reported,
             {{"thrashings", paging.thrashings},
              {"to_device_bytes", paging.to_device_bytes},
              {"to_host_bytes", paging.to_host_bytes}},
             std::max(share * 1.1, 0.1)});  // faults stall kernels for longer than pages move
}

}  // namespace

void add_trace_findings(verdict& out, const trace_summary& trace, double elapsed_s) {
    if (elapsed_s <= 0) return;
    double working_s = 0;
    for (const gap_summary& each : trace.gaps) working_s += each.busy_s + each.idle_s;
    add_launch_bound(out, trace, elapsed_s);
    add_pageable_copies(out, trace, working_s, elapsed_s);
    add_thrashing(out, trace, elapsed_s);
}

}  // namespace gpumon
