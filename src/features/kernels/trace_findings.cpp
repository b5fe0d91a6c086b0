#include "features/kernels/trace_findings.hpp"

#include <algorithm>

#include "analysis/findings/catalogue.hpp"
#include "features/stacks/findings.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

// These two are shares of the time from a GPU's first work to its last, so that a long start-up
// does not hide a finding.
constexpr double min_starved_share = 0.3;
constexpr double min_copying_share = 0.1;
constexpr std::int64_t min_launches = 1000;
// A graph's kernels follow each other more closely than this, and nothing can do better.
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

bool waits_for_launches(const gap_summary& gpu) {
    const double starved_s = gpu.starved_busy_s + gpu.starved_idle_s;
    return gpu.starved_launches >= min_launches &&
           starved_s >= min_starved_share * (gpu.busy_s + gpu.idle_s) &&
           gpu.starved_idle_s >=
               std::max(0.3 * starved_s,
                        min_mean_gap_s * static_cast<double>(gpu.starved_launches));
}

// Findings are ranked by their share of the loop, and these were measured against the whole run.
finding ranked_in_loop(finding found, const summary& run) {
    const evidence::loop_time loop = run.loop_time();
    found.priority = std::min(found.priority * loop.run_s / loop.seconds, 1.1);
    return found;
}

void add_launch_bound(summary& run, const trace_summary& trace, double elapsed_s) {
    evidence::launch_bound seen;
    double gpu_count = 0;
    for (const gap_summary& each : trace.gaps) {
        if (!waits_for_launches(each)) continue;
        if (each.gpu) seen.gpus.push_back(*each.gpu);
        seen.launches += static_cast<double>(each.starved_launches);
        seen.busy_s += each.starved_busy_s;
        seen.idle_s += each.starved_idle_s;
        ++gpu_count;
    }
    if (gpu_count == 0) return;
    seen.share = std::min((seen.busy_s + seen.idle_s) / gpu_count / elapsed_s, 1.0);
    // This says why the stalls were too short for the stack samples.
    withdraw_unlisted_stalls(run);
    run.judged.add(ranked_in_loop(finding_of(seen), run));
}

void add_pageable_copies(summary& run, const trace_summary& trace, double elapsed_s) {
    double working_s = 0;
    for (const gap_summary& each : trace.gaps) working_s += each.busy_s + each.idle_s;
    double bytes = 0;
    double seconds = 0;
    for (const copy_summary& each : trace.copies) {
        if (each.host_memory != "pageable" || !each.bytes_per_s) continue;
        bytes += each.timed_bytes();
        seconds += *each.total_s;
    }
    if (bytes < min_pageable_bytes || seconds == 0 || seconds < min_copying_share * working_s)
        return;
    const double share =
        std::min(seconds / static_cast<double>(trace.gaps.size()) / elapsed_s, 1.0);
    run.judged.add(ranked_in_loop(
        finding_of(evidence::pageable_copies{traced_gpus(trace), share, bytes, seconds}), run));
}

void add_thrashing(verdict& out, const trace_summary& trace, double elapsed_s) {
    if (!trace.managed_memory) return;
    const paging_summary& paging = *trace.managed_memory;
    const double share = std::min(paging.migration_s / elapsed_s, 1.0);
    const bool is_reported = paging.thrashings >= min_thrashings;
    // Without the driver's reports it is only likely, since large data that moves in once and out
    // once looks the same.
    const bool is_likely =
        std::min(paging.to_device_bytes, paging.to_host_bytes) >= min_round_trip_bytes &&
        share >= 0.25;
    if (!is_reported && !is_likely) return;
    out.add(finding_of(evidence::page_thrashing{
        traced_gpus(trace), share, paging.to_device_bytes, paging.to_host_bytes, paging.gpu_faults,
        paging.cpu_faults, paging.thrashings, !is_reported}));
}

}  // namespace

void add_trace_findings(summary& run) {
    const double elapsed_s = to_seconds(run.elapsed);
    if (elapsed_s <= 0) return;
    add_thrashing(run.judged, *run.trace, elapsed_s);
    if (run.coverage) return;  // The windows of --explain give the other two with their lines.
    if (!run.has_traced_graphs) add_launch_bound(run, *run.trace, elapsed_s);
    add_pageable_copies(run, *run.trace, elapsed_s);
}

}  // namespace gpumon
