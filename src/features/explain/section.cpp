// The report's lines on the step, and its tables of GPU time by line and by region.
#include <cmath>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/explain/step_picture.hpp"
#include "features/regions/library_ranges.hpp"
#include "features/summary.hpp"
#include "report/document.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr double min_shown_work_share = 0.02;
constexpr double min_shown_copying_share = 0.1;
constexpr double min_shown_other_share = 0.05;
constexpr double min_shown_calls = 0.05;  // in a step

std::size_t max_work_rows(bool is_brief) { return is_brief ? 5 : 25; }

// "973 launches", "1 launch", "0.1 launches"
std::string calls_text(double count, std::string_view one, std::string_view several) {
    const std::string number = formatted("{:.{}f}", count, count < 0.95 ? 1 : 0);
    return formatted("{} {}", number, number == "1" ? one : several);
}

fact steps_fact(const step_summary& step) {
    std::vector<std::string> details;
    // The next line accounts for the mean step, which would otherwise seem not to add up.
    if (std::abs(step.mean_s / step.median_s - 1) >= 0.01)
        details.push_back("mean " + duration_text(step.mean_s));
    if (step.p99_s) details.push_back("p99 " + duration_text(*step.p99_s));
    std::string detail = join(details, ", ");
    if (step.slow_share > 0 && step.max_s)
        detail += formatted("{}{} are slow, up to {}", detail.empty() ? "" : "; ",
                            share_text(*step.slow_share), duration_text(*step.max_s));
    return {"Steps",
            formatted("{}{} of {}", step.is_estimated ? "about " : "", step.count,
                      duration_text(step.median_s)),
            detail};
}

fact work_fact(const work_in_step& work, const summary& job) {
    const double step_s = work.busy_s + work.idle_s;
    std::string text = formatted("GPU working {} ({})", duration_text(work.busy_s),
                                 share_text(work.busy_s / step_s));
    const double copying_s = work.busy_s * job.seconds_in(time_kind::copies) / job.busy_seconds();
    if (copying_s >= min_shown_copying_share * step_s)
        text += formatted(", {} of it only copying", duration_text(copying_s));
    text += ", idle " + duration_text(work.idle_s);

    std::vector<std::string> calls;
    if (const double others = work.launches - work.graph_launches; others >= min_shown_calls)
        calls.push_back(calls_text(others, "launch", "launches"));
    if (work.graph_launches >= min_shown_calls)
        calls.push_back(calls_text(work.graph_launches, "graph launch", "graph launches"));
    if (work.synchronisations >= min_shown_calls)
        calls.push_back(calls_text(*work.synchronisations, "synchronisation", "synchronisations"));
    return {"A step", text, join(calls, ", ")};
}

std::string coverage_text(const summary& job) {
    std::string text =
        formatted("Estimated from {} in {}", duration_text(job.coverage->observed_s),
                  count_text(static_cast<std::size_t>(job.coverage->windows), "window"));
    if (job.steady && !job.steady->step) text += ", in which no step repeated";
    if (job.step_work && job.step_work->other_work_share >= min_shown_other_share)
        text += formatted(
            ". About {} of the loop is work of another kind, such as validation, which the figures "
            "for a step share out",
            share_text(job.step_work->other_work_share));
    if (!job.tracing)
        return text +
               ". How much tracing slowed the job there could not be measured, so these figures "
               "include that.";
    const bool is_exact = job.tracing->method == slowdown_method::launch_count;
    if (job.tracing->slowdown < (is_exact ? 1.01 : 1.05))
        return text + ". Tracing did not measurably slow the job there.";
    return formatted(
        "{}. Tracing slowed the job there by {}{}, which is taken out of these figures.", text,
        is_exact ? "" : "roughly ", share_text(job.tracing->slowdown - 1));
}

std::string profile_text(const summary& job) {
    return std::string(
               "The profiler slows the host, most of all with stacks or shapes, so the GPU idles "
               "more here than without it. ") +
           (job.gpu_by_line.empty()
                ? "With with_stack=True, the report would name your functions."
                : "A line is where its function begins, because the profiler records no more.");
}

table work_table(const std::vector<gpu_line>& lines, const summary& job, bool is_brief,
                 std::string title) {
    const bool has_steps = !lines.empty() && lines[0].per_step_s;
    table made{{std::move(title), "function", has_steps ? "a step" : "time", "share", "in"},
               "llrrl"};
    const std::size_t width = is_brief ? 28 : 80;
    const double loop_s = job.loop_time().seconds;
    for (const gpu_line& each : lines) {
        if (each.time_s < min_shown_work_share * lines[0].time_s ||
            made.rows.size() == max_work_rows(is_brief))
            break;
        made.rows.push_back({source_location{each.file, each.line}.text(width),
                             shortened(each.function, width - 10),
                             duration_text(each.per_step_s.value_or(each.time_s)),
                             share_text(each.time_s / loop_s),
                             shortened(each.via.value_or("-"), width + 4)});
    }
    made.drop_empty_columns();
    return made;
}

table region_work_table(const summary& job, bool is_brief) {
    table made{{"GPU time by region", "a pass", "passes seen"}};
    for (const region_gpu_time& each : job.gpu_by_region) {
        if (is_brief && is_library_range(each.name)) continue;
        if (is_brief && each.total_s() < 0.005 * job.coverage->observed_s) break;
        if (made.rows.size() == max_work_rows(is_brief)) break;
        made.rows.push_back({shortened(each.name, is_brief ? 40 : 100), duration_text(each.mean_s),
                             std::to_string(each.passes)});
    }
    return made;
}

// The innermost lines that say more than the loop's own. A line says nothing new if it has all the
// time of one of those: it is that line, or the only one under it that launches work.
std::vector<gpu_line> lines_that_add(const summary& job) {
    if (job.gpu_by_call.empty()) return job.gpu_by_line;
    // Under a framework's loop, the user has one line only.
    if (job.gpu_by_line.size() == 1) return {};
    std::vector<gpu_line> lines;
    for (const gpu_line& line : job.gpu_by_line) {
        const auto has_same_time = [&](const gpu_line& call) {
            const bool is_same_line = call.line == line.line && call.file == line.file;
            return std::abs(call.time_s - line.time_s) <=
                   (is_same_line ? 0.02 : 1e-6) * line.time_s;
        };
        if (line.time_s >= min_shown_work_share * job.gpu_by_line[0].time_s &&
            std::ranges::none_of(job.gpu_by_call, has_same_time))
            lines.push_back(line);
    }
    return lines;
}

}  // namespace

void explain_feature::describe(const summary& job, document& report) {
    section& overview = report.section_for(part::overview);
    if (job.steady && job.steady->step) overview.add(steps_fact(*job.steady->step));
    if (job.step_work) overview.add(work_fact(*job.step_work, job));
    add_step_picture(job, report);
    if (!job.coverage) return;
    const bool is_brief = report.is_brief();
    section& into = report.section_for(part::body, "GPU time by line");
    into.add(work_table(job.gpu_by_call, job, is_brief, "GPU time by line"));
    into.add(work_table(lines_that_add(job), job, is_brief,
                        job.gpu_by_call.empty() ? "GPU time by line" : "By innermost line"));
    into.add(region_work_table(job, is_brief));
    job.is_profile ? into.add_paragraph("Profile", profile_text(job))
                   : into.add_paragraph("Windows", coverage_text(job));
}

}  // namespace gpumon
