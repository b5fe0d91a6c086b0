// The report's section on memory.
#include <algorithm>
#include <csignal>

#include "base/text/format.hpp"
#include "features/charts/chart_data.hpp"
#include "features/crashes/post_mortem.hpp"
#include "features/memory/account_text.hpp"
#include "features/ranks/shown_gpus.hpp"
#include "report/document.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

quantity in_bytes(double bytes) { return {bytes, unit::bytes}; }

void add_preallocation(const summary& job, document& report) {
    const auto has_pool = [](const gpu_summary& gpu) {
        return gpu.preallocated && !gpu.live_peak_bytes;
    };
    const auto first = std::ranges::find_if(job.gpus, has_pool);
    if (first == job.gpus.end()) return;
    const preallocated_pool taken = first->preallocated.value_or(preallocated_pool{});
    const auto others = static_cast<std::size_t>(std::ranges::count_if(job.gpus, has_pool) - 1);
    report.section_for(part::body, "GPUs")
        .add_paragraph(
            "Memory",
            formatted("{} {}preallocated a pool of {} on {}{}, so the peak is the pool's size, and "
                      "the job's true need is unknown{}.",
                      taken.framework, taken.likely ? "likely " : "", si_text(taken.bytes, "B"),
                      name_in_job(job, *first),
                      others > 0 ? ", and on " + count_text(others, "other GPU") : "",
                      taken.framework == "JAX" && !job.memory ? ": --memory measures it" : ""));
}

// Most failures have nothing to do with the GPU, so this is said only in a report that is asked
// for.
void add_hint_after_failure(const summary& job, document& report) {
    const bool has_used_memory = std::ranges::any_of(job.gpus, [](const gpu_summary& gpu) {
        const auto held = statistics_of(gpu.metrics, metric::job_memory);
        const auto used = statistics_of(gpu.metrics, metric::memory_usage);
        return (held && held->max > 0) || (used && used->max > used->min);
    });
    const bool has_failed_itself = job.exit_code.value_or(0) != 0 || job.signal == SIGABRT;
    if (job.memory || job.restriction || job.timed_out || (job.hang && !job.hang->is_over) ||
        !has_failed_itself || !has_used_memory || !post_mortem(job).empty())
        return;
    report.section_for(part::verdict, "Findings")
        .add_paragraph("Failed",
                       "The readings show no cause, but one request for too much memory leaves no "
                       "trace in them. If the error was \"out of memory\", run with --memory.");
}

std::string peak_sentence(const memory_summary& found) {
    if (!found.peak_bytes) {
        return formatted(
            "The live peak on {} is unknown: a pool does not tell how much of it is in use.",
            card_text(found));
    }
    std::string text =
        formatted("{}{} was live at the peak, on {}", found.peak_is_lower_bound ? "At least " : "",
                  si_text(*found.peak_bytes, "B"), card_text(found));
    if (!found.by_owner.empty()) text += formatted(" at {:.1f} s", to_seconds(found.t));
    if (found.room_bytes && found.capacity_bytes) {
        text += formatted(
            ", with room for {}{} more in {} {}", found.peak_is_lower_bound ? "at most " : "",
            si_text(*found.room_bytes, "B"), found.pool_limit_bytes ? "JAX's pool of" : "its",
            si_text(found.pool_limit_bytes.value_or(*found.capacity_bytes), "B"));
    }
    return text + '.';
}

table owner_table(const memory_account& account, const char* title) {
    constexpr double min_listed_owner_share = 0.0005;  // which is shown as 0.1%
    table made{{title, "bytes", "share"}};
    if (account.used_bytes <= 0) return made;
    for (const memory_owner& each : account.by_owner) {
        if (std::abs(each.bytes) < min_listed_owner_share * account.used_bytes) continue;
        made.rows.push_back({owner_text(each), in_bytes(each.bytes),
                             quantity{each.bytes / account.used_bytes, unit::ratio}});
    }
    made.rows.push_back({"in use, as the driver reports", in_bytes(account.used_bytes), ""});
    return made;
}

table live_line_table(const memory_account& account, std::size_t max_rows) {
    table made{{"Live data by line", "function", "bytes", "allocations"}, "llr"};
    double rest = account.live_bytes;
    for (const memory_line& each : account.by_line) {
        if (made.rows.size() == max_rows) break;
        made.rows.push_back({each.text(48), shortened(each.function, 24), in_bytes(each.bytes),
                             formatted("{:.0f}", each.count)});
        rest -= each.bytes;
    }
    if (!made.rows.empty() && rest > 0.001 * account.live_bytes)
        made.rows.push_back({"other or unknown lines", "", in_bytes(rest), ""});
    return made;
}

table failure_table(const std::vector<failed_allocation>& all, std::size_t max_rows) {
    table made{{"Failed allocation", "time", "GPU", "bytes", "times", "case", "survived"},
               "lrrrrl"};
    for (const failed_allocation& each : std::span(all).last(std::min(all.size(), max_rows))) {
        made.rows.push_back({each.location ? each.location->text(32) : "unknown line",
                             formatted("{:.1f} s", to_seconds(each.t)), card_text(each).substr(4),
                             in_bytes(each.bytes), formatted("{:.0f}", each.times), each.diagnosis,
                             !each.survived   ? "unknown"
                             : *each.survived ? "yes"
                                              : "no"});
    }
    return made;
}

void add_account(const summary& job, const memory_summary& found, document& report) {
    const bool is_brief = report.is_brief();
    section& into = report.section_at(page_place::memory, "Memory");
    into.add(paragraph{"Memory", peak_sentence(found), false});
    if (report.is_page() && job.charts) job.charts->owners().add_picture(into, job);
    into.add(owner_table(found, "Held at the peak"));
    into.add(live_line_table(found, is_brief ? 5 : 30));

    table regions{{"Region", "live peak"}};
    for (const auto& [name, bytes] : found.regions) {
        if (regions.rows.size() < (is_brief ? 5 : 100))
            regions.rows.push_back({shortened(name, 60), in_bytes(bytes)});
    }
    into.add(std::move(regions));
    into.add(failure_table(found.failed_allocations, is_brief ? 3 : 64));
    const bool has_jax = std::ranges::any_of(
        found.by_owner, [](const memory_owner& each) { return each.name == "JAX"; });
    if (job.failed() && has_jax)
        into.add_paragraph("", "A request that fails within JAX's pool is not seen.");
}

}  // namespace

void memory_feature::describe(const summary& job, document& report) {
    add_preallocation(job, report);
    if (job.memory) add_account(job, *job.memory, report);
    add_hint_after_failure(job, report);
}

}  // namespace gpumon
