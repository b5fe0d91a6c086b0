// The report's messages: the last few on a screen, and a table on a page.
#include "base/text/format.hpp"
#include "features/summary.hpp"
#include "report/text_layout.hpp"
#include "report/timed_texts.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_messages_on_screen = 5;

void add_last_messages(section& into, const summary& job) {
    const std::size_t first =
        job.messages.size() - std::min(job.messages.size(), max_messages_on_screen);
    if (const auto earlier = static_cast<std::int64_t>(first) + job.messages_omitted; earlier > 0)
        into.add_paragraph("Messages", formatted("{} earlier, and then:", earlier));
    for (const message& each : std::span(job.messages).subspan(first)) {
        into.add_paragraph(into.blocks.empty() ? "Messages" : "",
                           formatted("{:.1f} s: {}", to_seconds(each.t), shortened(each.text, 78)));
    }
}

}  // namespace

void messages_feature::describe(const summary& job, document& report) {
    section& into = report.section_for(part::body, "Messages");
    if (report.is_brief()) {
        add_last_messages(into, job);
    } else {
        add_timed_texts(into, job.messages, job.messages_omitted);
    }
    if (job.lost_marks > 0) {
        into.add_paragraph(
            "Lost",
            formatted("{} messages and region edges were lost, for want of room in the channel",
                      job.lost_marks));
    }
}

}  // namespace gpumon
