#include "features/limits/finding_details.hpp"

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/source/excerpts.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

page_place evidence_for(const finding& found, const summary& job) {
    const auto is_any = [&](std::initializer_list<std::string_view> ids) {
        return std::ranges::count(ids, found.id) > 0;
    };
    namespace id = finding_id;
    if (is_any({id::straggler, id::imbalance, id::rank_failed, id::hang})) return page_place::ranks;
    if (is_any({id::memory_growth, id::memory_full, id::out_of_memory})) return page_place::memory;
    // A step shows the stalls that come in each one, and the charts show the long pauses.
    if (is_any({id::launch_bound, id::pageable_copies}) ||
        (found.id == id::host_bound &&
         std::ranges::any_of(job.idle_by_line, [&](const idle_line& line) {
             return source_location{line.file, line.line} == found.location && line.per_step_s &&
                    line.paused_s < line.time_s / 2;
         })))
        return page_place::step;
    if (is_any({id::no_tensor_cores, id::unaligned_products, id::unfused_kernels,
                id::layout_changes, id::kernel_bound, id::dram_bound, id::compute_bound,
                id::few_sms, id::low_occupancy, id::page_thrashing}))
        return page_place::kernels;
    return page_place::over_time;
}

}  // namespace

finding_details details_of(const finding& found, const summary& job, const document& report) {
    finding_details made{.evidence = evidence_for(found, job)};
    if (found.gain_s && job.elapsed > micros{}) {
        made.gain = duration_text(*found.gain_s);
        made.gain_detail = "of the run's " + duration_text(to_seconds(job.elapsed));
    }
    if (!found.location) return made;
    made.line = found.location->text();
    if (!report.is_page() || !job.excerpts) return made;
    if (const std::string* code = job.excerpts->text_of(*found.location)) {
        made.code = shortened(trim(*code), 90);
        made.line_anchor = report.id_prefix + job.excerpts->anchor_of(*found.location);
    }
    return made;
}

}  // namespace gpumon
