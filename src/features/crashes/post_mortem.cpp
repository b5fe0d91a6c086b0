#include "features/crashes/post_mortem.hpp"

#include <algorithm>
#include <set>

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "model/xid.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_of_a_kind = 4;
constexpr std::size_t max_messages = 3;

bool has_event(const summary& run, const char* kind) {
    return std::any_of(run.events.begin(), run.events.end(),
                       [&](const event& each) { return each.kind == kind; });
}

std::string timed(const event& happened) {
    return formatted("at {:.1f} s, {}", to_seconds(happened.t), happened.text);
}

std::string xid_line(const summary& run, const event& xid) {
    const int code = xid.code.value_or(0);
    std::string line = timed(xid);
    if (xid.t > run.elapsed) line += " (it was reported just after the job's end)";
    const bool is_confirmed =
        has_event(run, event_kind::gpu_fault) || has_event(run, event_kind::cuda_fault);
    if (xid_is_a_programs(code) && !is_confirmed) {
        line += has_event(run, event_kind::stranger)
                    ? ", but another process shares this GPU, and it may be that one's"
                    : ", though it may be another process's";
    }
    return xid_is_a_programs(code) && has_event(run, event_kind::gpu_fault)
               ? line
               : line + ": " + xid_advice(code);
}

// These events show a fault even if the command went on to exit 0, as a test runner may.
bool is_fault(const event& happened) {
    return happened.kind == event_kind::xid || happened.kind == event_kind::gpu_fault ||
           happened.kind == event_kind::cuda_fault;
}

// Suspects are not listed if the culprit is known, or if the job merely chose to fail.
bool needs_suspects(const summary& run) {
    return !has_event(run, event_kind::gpu_fault) &&
           (run.timed_out || run.signal ||
            std::any_of(run.events.begin(), run.events.end(), is_fault));
}

void add_events(std::vector<std::string>& lines, const summary& run) {
    using namespace event_kind;
    for (const std::string_view kind :
         {event_kind::gpu_fault, xid, gpu_lost, cuda_error, cuda_fault, suspects}) {
        if (kind == suspects && !needs_suspects(run)) continue;
        std::set<std::pair<std::optional<int>, std::optional<int>>> seen;
        std::size_t count = 0;
        for (const event& happened : run.events) {
            if (happened.kind != kind ||
                (kind == xid && !seen.emplace(happened.gpu, happened.code).second))
                continue;
            if (++count <= max_of_a_kind)
                lines.push_back(kind == xid        ? xid_line(run, happened)
                                : kind == suspects ? happened.text
                                                   : timed(happened));
        }
        if (count > max_of_a_kind)
            lines.push_back(
                formatted("and {} more like it, which report --json lists", count - max_of_a_kind));
    }
}

void add_whereabouts(std::vector<std::string>& lines, const summary& run,
                     const std::vector<std::string>& open) {
    if (!open.empty()) lines.push_back("open regions: " + join(open, "; "));
    std::vector<std::string> last;
    for (const std::string& name : run.last_regions) {
        if (std::count(open.begin(), open.end(), shortened(name, 100)) == 0)
            last.push_back(shortened(name, 100));
    }
    if (!last.empty()) lines.push_back("the last regions to begin: " + join(last, "; "));
    for (std::size_t i = run.messages.size() - std::min(run.messages.size(), max_messages);
         i < run.messages.size(); ++i) {
        lines.push_back(formatted("message at {:.1f} s: {}", to_seconds(run.messages[i].t),
                                  shortened(run.messages[i].text, 200)));
    }
}

}  // namespace

std::vector<std::string> post_mortem(const summary& run) {
    const bool has_failed = run.failed();
    if (!has_failed && std::none_of(run.events.begin(), run.events.end(), is_fault)) return {};
    std::vector<std::string> lines;
    add_events(lines, run);
    for (const finding& each : run.judged.findings) {
        if (has_failed &&
            (each.id == finding_id::memory_full || each.id == finding_id::memory_growth))
            lines.push_back(each.text);
    }
    std::vector<std::string> open;
    for (const region_summary& region : run.regions) {
        if (region.unfinished > 0 && open.size() < 10) open.push_back(shortened(region.name, 100));
    }
    if (lines.empty() && open.empty() &&
        !(run.timed_out && run.messages.size() + run.last_regions.size() > 0))
        return {};
    add_whereabouts(lines, run, open);
    const std::string outcome = run.outcome_text();
    lines.insert(lines.begin(),
                 has_failed ? formatted("the job failed ({}). What is known:", outcome)
                            : "the GPU had a fault during the job" +
                                  (outcome.empty() ? "" : ", despite its " + outcome) + ":");
    return lines;
}

}  // namespace gpumon
