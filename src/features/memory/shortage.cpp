#include "features/memory/shortage.hpp"

#include <algorithm>

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/limits/gpu_health.hpp"
#include "features/memory/account_text.hpp"

namespace gpumon {
namespace {

// A leak that takes large steps fails well before the card is full.
constexpr double leak_short_at = 0.75;
constexpr std::size_t max_memory_clues = 3;

bool was_short_at_end(const summary& run, const finding& found) {
    if (found.id != finding_id::memory_full && found.id != finding_id::memory_growth) return false;
    const double short_at = found.id == finding_id::memory_full ? memory_full_at : leak_short_at;
    return std::ranges::any_of(run.gpus, [&](const gpu_summary& gpu) {
        return std::ranges::count(found.gpus, gpu.index) > 0 && !gpu.is_memory_accounted &&
               gpu.final_memory_share >= short_at;
    });
}

std::vector<std::string> lines_of_failure(const summary& run, const failed_allocation& failure,
                                          micros start) {
    std::vector<std::string> lines;
    for (const finding& each : run.judged.findings) {
        if (each.id == finding_id::out_of_memory && each.gpus == std::vector{failure.gpu})
            lines.push_back(formatted("at {:.1f} s: {}", to_seconds(start + failure.t), each.text));
    }
    std::vector<std::string> parts;
    for (const memory_owner& each : failure.by_owner) {
        if (std::abs(each.bytes) >= 0.001 * failure.used_bytes)
            parts.push_back(si_text(each.bytes, "B") + ' ' + owner_text(each));
    }
    lines.push_back(formatted("the {} in use: {}", si_text(failure.used_bytes, "B"),
                              join(std::exchange(parts, {}), ", ")));
    for (const memory_line& each : failure.by_line) {
        if (parts.size() < max_memory_clues && each.bytes >= 0.01 * failure.live_bytes)
            parts.push_back(si_text(each.bytes, "B") + " from " + each.text());
    }
    if (!parts.empty()) lines.push_back("the most live data: " + join(parts, ", "));
    return lines;
}

// Of the GPUs that ran out, the first to do so for good.
const failed_allocation* fatal_failure(const summary& run) {
    if (!run.memory) return nullptr;
    const failed_allocation* found = nullptr;
    for (const failed_allocation& each : run.memory->failed_allocations) {
        if (each.survived != true && (found == nullptr || found->gpu == each.gpu)) found = &each;
    }
    return found;
}

// A request that fails within JAX's pool never reaches the driver, so we do not see it.
std::optional<std::string> full_pool_clue(const summary& run, micros start) {
    constexpr double full_at = 0.9;
    constexpr std::chrono::seconds max_age_at_end{10};
    if (!run.memory || !run.memory->pool_limit_bytes) return std::nullopt;
    const memory_summary& peak = *run.memory;
    if (peak.live_bytes < full_at * *peak.pool_limit_bytes || run.elapsed - peak.t > max_age_at_end)
        return std::nullopt;
    return formatted(
        "at {:.1f} s, JAX's pool on {} was nearly full, with {} live of {}. If the error was "
        "RESOURCE_EXHAUSTED, use smaller batches, or raise XLA_PYTHON_CLIENT_MEM_FRACTION",
        to_seconds(start + peak.t), card_text(peak), si_text(peak.live_bytes, "B"),
        si_text(*peak.pool_limit_bytes, "B"));
}

}  // namespace

std::vector<std::string> memory_clues(const summary& run, micros start) {
    std::vector<std::string> lines;
    if (!run.failed()) return lines;
    for (const event& each : run.events) {
        if (each.kind == event_kind::host_oom && lines.size() < max_memory_clues)
            lines.push_back(formatted("at {:.1f} s, {}", to_seconds(start + each.t), each.text));
    }
    if (!lines.empty()) return lines;
    if (const failed_allocation* failure = fatal_failure(run))
        return lines_of_failure(run, *failure, start);
    if (run.timed_out) return lines;
    if (const auto clue = full_pool_clue(run, start)) return {*clue};
    for (const finding& each : run.judged.findings) {
        if (was_short_at_end(run, each)) lines.push_back(each.text);
    }
    if (!lines.empty() && !run.memory)
        lines.emplace_back(
            "run with --memory to learn whether it ran out, and which lines hold it");
    return lines;
}

}  // namespace gpumon
