#include "features/source/flame_graph.hpp"

#include "analysis/findings/cause.hpp"
#include "base/text/format.hpp"
#include "features/source/excerpts.hpp"
#include "report/html.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_flame_depth = 8;
// Of the idle time. A narrower box could not be seen.
constexpr double min_flame_share = 0.005;

struct flame_box {
    std::string label;
    std::optional<source_location> place = {};  // a cause has none
    double seconds = 0;
    std::vector<flame_box> callees = {};

    flame_box& add_callee(const std::string& called, const std::optional<source_location>& at,
                          double time_s) {
        const auto found = std::ranges::find_if(callees, [&](const flame_box& each) {
            return each.label == called && each.place == at;
        });
        flame_box& box =
            found != callees.end() ? *found : callees.emplace_back(flame_box{called, at});
        box.seconds += time_s;
        return box;
    }
};

// A line's stack is only a typical one, so the library's frames under the line are left out.
void add_to_flame(flame_box& root, const idle_line& line) {
    std::vector<code_place> path = {{line.file, line.line, line.function}};
    const auto own = std::ranges::find_if(line.stack, [&](const code_place& frame) {
        return frame.file == line.file && frame.line == line.line;
    });
    for (auto frame = own; frame != line.stack.end() && path.size() < max_flame_depth; ++frame) {
        if (frame != own && frame->origin == code_origin::user) path.push_back(*frame);
    }
    root.seconds += line.time_s;
    flame_box* box = &root;
    for (auto frame = path.rbegin(); frame != path.rend(); ++frame) {
        const source_location place{frame->file, frame->line};
        box = &box->add_callee(formatted("{} {}", place.text(), shortened(frame->function, 40)),
                               place, line.time_s);
    }
    if (!line.cause && !line.via) return;
    const bool has_via = line.via && line.cause != name_of(cause::importing);
    box->add_callee(line.cause.value_or("") + (has_via ? " in " + shortened(*line.via, 60) : ""),
                    {}, line.time_s);
}

class flame_painter {
public:
    flame_painter(const summary& job, const document& report, double idle_s)
        : job_(job), report_(report), idle_s_(idle_s) {}

    std::string callees_of(flame_box& caller) const {
        std::ranges::stable_sort(caller.callees, std::greater{}, &flame_box::seconds);
        std::string out;
        for (flame_box& box : caller.callees) {
            if (box.seconds < min_flame_share * idle_s_) break;
            out += formatted(R"(<li style="width:{:.2f}%">{}{}</li>)",
                             box.seconds / caller.seconds * 100, bar_of(box), callees_of(box));
        }
        return out.empty() ? "" : "<ul>" + out + "</ul>";
    }

private:
    std::string bar_of(const flame_box& box) const {
        const bool is_embedded =
            box.place && job_.excerpts && job_.excerpts->text_of(*box.place) != nullptr;
        return formatted(
            R"(<a class="{0}"{1} title="{2}: {3}, {4} of the idle time">{2} <small>{3}</small></a>)",
            box.place ? "frame" : "idle",
            is_embedded ? formatted(R"( href="#{}{}")", report_.id_prefix,
                                    job_.excerpts->anchor_of(*box.place))
                        : "",
            html_text(box.label), duration_text(box.seconds), share_text(box.seconds / idle_s_));
    }

    const summary& job_;
    const document& report_;
    double idle_s_;
};

}  // namespace

void add_flame_graph(section& into, const summary& job, const document& report) {
    flame_box root;
    for (const idle_line& line : job.idle_by_line) add_to_flame(root, line);
    if (root.seconds <= 0.01 * job.loop_time().seconds) return;
    into.add(subheading{
        formatted("The {} of idle time that has a line, by call", duration_text(root.seconds))});
    into.add(picture{formatted("<div class=\"flame\">{}</div>\n",
                               flame_painter(job, report, root.seconds).callees_of(root))});
    into.add_paragraph("", "Each line lies under its usual callers, and above what it was doing.");
}

}  // namespace gpumon
