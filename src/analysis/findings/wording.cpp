// The words and the priority of the findings on a GPU's health, its sharing and its trace.
#include <algorithm>

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "base/text/unicode.hpp"

namespace gpumon {
namespace {

// A priority is roughly the share of the time that a fix could win. These findings are placed by
// hand, because they bear on the others.
constexpr double memory_priority = 0.5;
constexpr double shared_gpu_priority = 2;  // it puts every other finding in doubt

const char* was_or_were(const std::vector<int>& gpus) { return gpus.size() == 1 ? "was" : "were"; }

std::string on_worst_gpu(const std::vector<int>& gpus, int worst) {
    return gpus.size() == 1 ? "" : formatted(" (on GPU {})", worst);
}

const char* remedy_for_throttling(std::string_view reason) {
    if (reason == "sw_power_cap")
        return "it draws all the power that it may; lower precision does more within that, and an "
               "administrator can raise the limit";
    if (reason.ends_with("thermal"))
        return "it is too hot; have its cooling checked, or use another node";
    if (reason == "sync_boost")
        return "it is held to the slowest GPU of its group; look at that one";
    return "the board or its power supply is holding it back; tell an administrator, or use "
           "another node";
}

}  // namespace

finding finding_of(const evidence::throttled& seen) {
    finding found{finding_id::throttled, {}, seen.gpus, seen.share};
    found.priority = seen.loop_share * 0.1;
    std::string loss;
    if (seen.clock_mhz) {
        found.evidence.emplace_back("sm_clock", *seen.clock_mhz);
        loss = formatted(", to {:.0f} MHz", *seen.clock_mhz);
    }
    if (seen.clock_mhz && seen.free_clock_mhz > *seen.clock_mhz) {
        const double lost = 1 - *seen.clock_mhz / seen.free_clock_mhz;
        found.evidence.emplace_back("clock_lost", lost);
        found.priority = seen.loop_share * lost;
        loss += formatted(", {} below {:.0f}", share_text(lost), seen.free_clock_mhz);
    }
    found.text = formatted("{} {} throttled ({}) {} of {}{}: {}.", gpus_text(seen.gpus),
                           was_or_were(seen.gpus), seen.reason, share_text(seen.loop_share),
                           seen.of.name(), loss, remedy_for_throttling(seen.reason));
    return found;
}

finding finding_of(const evidence::imbalance& seen) {
    const std::string name(about(seen.measure).name);
    return {
        .id = finding_id::imbalance,
        .text = formatted(
            "The load was uneven, with {} {} on GPU {} but {} on {}: spread the work evenly, or "
            "ask for fewer GPUs.",
            seen.measure == metric::util ? "utilisation" : "SM activity",
            share_text(seen.busiest_load), seen.busiest_gpu, share_text(seen.load),
            gpus_text(seen.gpus)),
        .gpus = seen.gpus,
        .evidence = {{"most_" + name, seen.busiest_load}, {"least_" + name, seen.load}},
        .priority = 1.05 * (seen.busiest_load - seen.load)};  // above the idling that it causes
}

finding finding_of(const evidence::memory_growth& seen) {
    finding found{.id = finding_id::memory_growth,
                  .gpus = seen.gpus,
                  .evidence = {{"from_bytes", seen.from_bytes},
                               {"to_bytes", seen.to_bytes},
                               {"bytes_per_s", seen.bytes_per_s()}},
                  .priority = memory_priority};
    std::string outlook;
    if (seen.free_bytes) {
        const double left_s = *seen.free_bytes / seen.bytes_per_s();
        found.evidence.emplace_back("full_in_s", left_s);
        outlook =
            formatted(", and at that rate would be full {} after its peak", duration_text(left_s));
    }
    found.text = formatted(
        "Memory in use on {} kept growing, from {} to {} in {}{}{}: look for a leak, or results "
        "that are kept on the GPU.",
        gpus_text(seen.gpus), si_text(seen.from_bytes, "B"), si_text(seen.to_bytes, "B"),
        duration_text(seen.seconds), on_worst_gpu(seen.gpus, seen.worst_gpu), outlook);
    return found;
}

finding finding_of(const evidence::memory_full& seen) {
    return {.id = finding_id::memory_full,
            .text = formatted(
                "Memory on {} was nearly full{}, at up to {} of {}{}{}.", gpus_text(seen.gpus),
                seen.share ? formatted(" {} of the time", share_text(*seen.share)) : "",
                si_text(seen.peak_bytes, "B"), si_text(seen.usable_bytes, "B"),
                on_worst_gpu(seen.gpus, seen.worst_gpu),
                seen.was_freed_before_failure
                    ? ", but it had been freed by the time that the job failed"
                    : ": unless a pool reserves it on purpose, use smaller batches or free what is "
                      "no longer needed"),
            .gpus = seen.gpus,
            .share = seen.share,
            .evidence = {{"peak_bytes", seen.peak_bytes}, {"usable_bytes", seen.usable_bytes}},
            .priority = memory_priority};
}

finding finding_of(const evidence::shared_gpu& seen) {
    return {
        .id = finding_id::shared_gpu,
        .text = formatted(
            "{} {} shared with {}, so power, activity and the other findings are not this job's "
            "alone: measure on a GPU of its own.",
            gpus_text(seen.gpus), was_or_were(seen.gpus),
            seen.pids.size() == 1 ? formatted("another process (pid {})", seen.pids[0])
                                  : formatted("{} other processes", seen.pids.size())),
        .gpus = seen.gpus,
        .evidence = {{"processes", static_cast<double>(seen.pids.size())}},
        .priority = shared_gpu_priority};
}

finding finding_of(const evidence::launch_bound& seen) {
    const double mean_work_s = seen.busy_s / seen.launches;
    const double mean_gap_s = seen.idle_s / seen.launches;
    return {
        .id = finding_id::launch_bound,
        .text = formatted(
            "For {} of the time, {} waited for launches, with {:.0f} of them running {} each "
            "and then pausing {} (a few us of that are the tracing's): fuse kernels, do more in "
            "each, or use CUDA graphs.",
            share_text(seen.share), seen.gpus.empty() ? "the GPU" : gpus_text(seen.gpus),
            seen.launches, duration_text(mean_work_s), duration_text(mean_gap_s)),
        .gpus = seen.gpus,
        .share = seen.share,
        .evidence = {{"launches", seen.launches},
                     {"mean_work_s", mean_work_s},
                     {"mean_gap_s", mean_gap_s}},
        .priority = seen.share * 1.1};  // above the host_bound or few_sms that it explains
}

finding finding_of(const evidence::pageable_copies& seen) {
    const double rate = seen.bytes / seen.seconds;
    return {.id = finding_id::pageable_copies,
            .text = formatted(
                "For {} of the time, {} was copied to or from pageable host memory, at {}: pin it "
                "(cudaMallocHost, pin_memory=True), which is faster and lets copies overlap "
                "kernels.",
                share_text(seen.share), si_text(seen.bytes, "B"), si_text(rate, "B/s")),
            .gpus = seen.gpus,
            .share = seen.share,
            .evidence = {{"bytes", seen.bytes}, {"bytes_per_s", rate}},
            .priority = seen.share * 0.9};
}

finding finding_of(const evidence::page_thrashing& seen) {
    return {
        .id = finding_id::page_thrashing,
        .text = formatted(
            "Managed memory {}thrashed: {} moved to the GPU and {} to the host, with {:.0f} GPU "
            "faults, {:.0f} CPU faults and {:.0f} reports of thrashing{}. Keep the host off "
            "those pages while kernels run, prefetch or use cudaMemAdvise, and check that the "
            "data fits.",
            seen.is_only_likely ? "likely " : "", si_text(seen.to_device_bytes, "B"),
            si_text(seen.to_host_bytes, "B"), seen.gpu_faults, seen.cpu_faults, seen.reports,
            seen.share >= 0.01 ? ", taking " + share_text(seen.share) + " of the time" : ""),
        .gpus = seen.gpus,
        .share = seen.share,
        .likely = seen.is_only_likely,
        .evidence = {{"thrashings", seen.reports},
                     {"to_device_bytes", seen.to_device_bytes},
                     {"to_host_bytes", seen.to_host_bytes}},
        // Faults stall kernels for longer than the pages take to move.
        .priority = std::max(seen.share * 1.1, 0.1)};
}

}  // namespace gpumon
