// The post-mortem on a page. A terminal gets it on stderr, as the job ends.
#include "features/crashes/post_mortem.hpp"
#include "report/document.hpp"

namespace gpumon {

void crashes_feature::describe(const summary& job, document& report) {
    if (report.is_brief()) return;
    const std::vector<std::string> lines = post_mortem(job);
    numbered_list known{.is_alarming = true};
    // The first line only says that the job failed.
    for (std::size_t i = 1; i < lines.size(); ++i) {
        const bool is_finding_below =
            report.is_page() && std::ranges::any_of(job.judged.findings, [&](const finding& each) {
                return lines[i].ends_with(each.text);
            });
        if (!is_finding_below) known.items.push_back({"", lines[i]});
    }
    // A page has the overview in a side column, so there the post-mortem leads the verdict instead.
    section made{report.is_page() ? part::verdict : part::overview, "What went wrong"};
    made.add(std::move(known));
    report.sections.insert(report.is_page() ? report.sections.begin() : report.sections.end(),
                           std::move(made));
}

}  // namespace gpumon
