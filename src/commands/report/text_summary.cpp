#include "commands/report/text_summary.hpp"

#include "commands/report/original_text.hpp"
#include "features/describe.hpp"
#include "report/text.hpp"

namespace gpumon {

std::string text_summary(const summary& job, result_style style, bool can_show_sparklines) {
    if (style == result_style::sections) return original_sections(job);
    // The original tool knows one host only, so its block cannot tell a merged job's GPUs apart.
    return (job.is_merged() ? "" : original_block(job) + '\n') +
           text_of(describe(job, length::brief, can_show_sparklines));
}

}  // namespace gpumon
