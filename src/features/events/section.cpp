// The report's events: the first of each kind on a screen, and a table on a page.
#include <map>

#include "features/summary.hpp"
#include "report/timed_texts.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_events_on_screen = 8;

// One gap event can stand for many skipped lines.
std::int64_t count_of(const event& happened) {
    return happened.kind == event_kind::gap ? std::max(happened.code.value_or(1), 1) : 1;
}

void add_first_of_each_kind(section& into, const std::vector<event>& events) {
    std::vector<const event*> firsts;
    std::map<std::pair<std::string, std::optional<int>>, std::int64_t> counts;
    for (const event& happened : events) {
        std::int64_t& count = counts[{happened.kind, happened.gpu}];
        if (count == 0) firsts.push_back(&happened);
        count += count_of(happened);
    }
    for (std::size_t i = 0; i < std::min(firsts.size(), max_events_on_screen); ++i) {
        const std::int64_t more = counts[{firsts[i]->kind, firsts[i]->gpu}] - 1;
        into.add_paragraph(i == 0 ? "Events" : "",
                           formatted("{:.1f} s: {}{}", to_seconds(firsts[i]->t), firsts[i]->text,
                                     more > 0 ? formatted(" (and {} more like it)", more) : ""));
    }
    if (firsts.size() > max_events_on_screen) into.add_paragraph("", "report --json has the rest");
}

}  // namespace

void events_feature::describe(const summary& job, document& report) {
    std::vector<event> shown = job.events;
    std::erase_if(shown, [&](const event& each) { return !is_worth_showing(each, job.exit_code); });
    section& into = report.section_for(part::body, "Events");
    report.is_brief() ? add_first_of_each_kind(into, shown) : add_timed_texts(into, shown);
}

}  // namespace gpumon
