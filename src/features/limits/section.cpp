// The report's findings, phases and throttling.
#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/limits/finding_details.hpp"
#include "features/limits/verdict_list.hpp"
#include "features/ranks/shown_gpus.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_findings_on_screen = 5;
constexpr std::size_t max_undecided_on_screen = 2;
constexpr std::size_t max_phases_on_screen = 6;

// This is for throttling that cost too little to be a finding.
void add_throttle_lines(section& into, const summary& job, std::size_t max_lines) {
    if (job.judged.has(finding_id::throttled)) return;
    std::size_t count = 0;
    for (const gpu_summary& gpu : job.gpus) {
        if (gpu.throttle.empty() || ++count > max_lines) continue;
        std::vector<std::string> reasons;
        for (const auto& [reason, share] : gpu.throttle)
            reasons.push_back(formatted("{} {} of the time", reason, percent_text(share)));
        into.add_paragraph(count == 1 ? "Throttle" : "",
                           formatted("{}: {}", name_in_job(job, gpu), join(reasons, ", ")));
    }
    if (count > max_lines)
        into.add_paragraph("", formatted("report --json has {} more.", count - max_lines));
}

// Names each id among the findings that do not fit the screen, once.
std::vector<std::string> findings_off_screen(std::span<const finding> all, std::size_t max_shown) {
    const auto shown = all.first(std::min(all.size(), max_shown));
    const auto rest = all.subspan(shown.size());
    std::vector<std::string> names;
    for (const finding& each : rest) {
        const auto count =
            static_cast<std::size_t>(std::ranges::count(rest, each.id, &finding::id));
        std::string name = std::ranges::count(shown, each.id, &finding::id) == 0
                               ? each.id
                               : count_text(count, formatted("more {} finding", each.id));
        if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
    return names;
}

// With a trace, some findings only say again what a finding with a price says, or what the table
// of classes does. A screen is better without those.
verdict without_restatements(const summary& job) {
    verdict kept = job.judged;
    const auto has_price = [](const finding& each) { return each.gain_s.has_value(); };
    if (!job.trace || std::ranges::none_of(kept.findings, has_price)) return kept;
    // Otherwise `kernel_bound` has more to say: to try --explain, or about waiting for ranks.
    const bool is_in_table = job.coverage && job.seconds_in(time_kind::communication) == 0;
    std::erase_if(kept.findings, [&](const finding& each) {
        return each.id == finding_id::kernel_bound ? is_in_table
                                                   : each.priority == 0 && !has_price(each);
    });
    return kept;
}

void add_brief_verdict(section& into, const summary& job) {
    const verdict judged = without_restatements(job);
    const std::size_t max_shown = is_large_job_held_up(job) ? 2 : max_findings_on_screen;
    into.add(verdict_list(judged, max_shown, 0));
    const std::vector<std::string> rest = findings_off_screen(judged.findings, max_shown);
    if (!rest.empty())
        into.add_paragraph("", "Also " + join(rest, ", ") + ": see report --json or --html.");
    into.add(verdict_list(job.judged, 0, max_undecided_on_screen));

    // The line shows only limits, so neighbouring phases with the same limit are joined.
    std::vector<std::string> phases;
    for (auto each = job.phases.begin(); each != job.phases.end();) {
        const std::string& limit = each->limit;
        double seconds = 0;
        for (; each != job.phases.end() && each->limit == limit; ++each)
            seconds += to_seconds(each->duration);
        phases.push_back(formatted("{} for {}", limit, duration_text(seconds)));
    }
    if (const std::size_t count = phases.size(); count > max_phases_on_screen) {
        phases.resize(max_phases_on_screen);
        phases.back() = formatted("{} more", count - max_phases_on_screen + 1);
    }
    if (phases.size() > 1) into.add_paragraph("Phases", join(phases, ", then "));
}

void add_phases(section& into, const summary& job) {
    if (job.phases.size() < 2) return;
    for (const phase& each : job.phases) {
        into.add(subheading{formatted("From {}, for {}: {}", duration_text(to_seconds(each.t)),
                                      duration_text(to_seconds(each.duration)), each.limit)});
        into.add(verdict_list(each.judged));
    }
}

}  // namespace

void limits_feature::describe(const summary& job, document& report) {
    add_throttle_lines(report.section_for(part::body, "Throttling"), job,
                       max_gpu_lines(job, report.is_brief()));
    section& findings = report.section_for(part::verdict, "Findings");
    if (report.is_brief()) return add_brief_verdict(findings, job);
    if (job.gpus.empty()) findings.add_paragraph("", "No GPU was recorded.");
    numbered_list list = verdict_list(job.judged);
    for (std::size_t i = 0; i < job.judged.findings.size(); ++i)
        list.items[i].details = details_of(job.judged.findings[i], job, report);
    findings.add(std::move(list));
    add_phases(report.section_for(part::body, "Phases"), job);
}

}  // namespace gpumon
