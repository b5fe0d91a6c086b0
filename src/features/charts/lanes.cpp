#include "features/charts/lanes.hpp"

#include <numeric>

#include "features/charts/time_scale.hpp"
#include "report/html.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_region_lanes = 6;
constexpr std::size_t max_notes = 200;

std::string path(const char* kind, const std::string& shape) {
    return formatted(R"(<path class="{}" d="{}"/>)", kind, shape);
}

std::string rule_at(long x) { return formatted("M{} 0V{}", x, time_scale::height); }

class lane_maker {
public:
    lane_maker(const summary& run, const chart_data& shape)
        : run_(run), shape_(shape), scale_{run.elapsed} {}

    std::string run() && {
        add_phases();
        add_regions();
        add_work();
        add_throttling();
        add_notes();
        if (const std::string gaps = scale_.boxes(shape_.gaps()); !gaps.empty()) {
            lanes_ += html_lane("no readings", time_scale::picture("gaps", path("gap", gaps)));
            marks_ += path("gap", gaps);
        }
        return html_lane_box(legend(), lanes_, marks_);
    }

private:
    std::string legend() const {
        std::string out;
        for (std::size_t slot = 0; run_.gpus.size() > 1 && slot < run_.gpus.size(); ++slot) {
            out += formatted(
                R"(<button class="key g{0}" data-name="GPU {1}" aria-pressed="false"><svg viewBox="0 0 24 8"><path class="line" d="M0 4H24"/></svg>GPU {1}</button>)",
                slot % 8, run_.gpus[slot].label());
        }
        return out;
    }

    void add_phases() {
        std::string boxes;
        std::string rules;
        for (const phase& each : run_.phases) {
            const auto& [findings, undecided] = each.judged;
            const std::string text = !findings.empty()   ? findings[0].text
                                     : undecided.empty() ? ""
                                                         : undecided[0];
            boxes +=
                formatted(R"(<span class="phase {}" style="--a:{};--b:{}" title="{}">{}</span>)",
                          html_text(each.limit), scale_.x(each.t), scale_.x(each.t + each.duration),
                          html_text(text), html_text(each.limit));
            if (each.t > micros{}) rules += rule_at(scale_.x(each.t));
        }
        if (!boxes.empty()) lanes_ += html_lane("phases", boxes);
        marks_ += path("boundary", rules);
    }

    // The one that is picked also shades the charts.
    void add_regions() {
        std::size_t count = 0;
        for (const region_summary& region : run_.regions) {
            const span_list* spans = shape_.region(region.name);
            if (spans == nullptr || count == max_region_lanes) continue;
            const std::string boxes = scale_.boxes(*spans);
            if (count++ == 0) marks_.insert(0, R"(<path id="picked"/>)");
            lanes_ += html_lane(
                formatted(R"(<button class="pick" aria-pressed="false" title="{}">{}</button>)",
                          html_text(shortened(region.name, 200)),
                          html_text(shortened(region.name, 16))),
                time_scale::picture("region", path("region", boxes)));
        }
    }

    // The height is the share of each moment that the work took; any work at all shows.
    void add_work() {
        constexpr long steps = 8;
        for (const auto& [key, strip] : shape_.work()) {
            std::string outline = formatted("M0 {}", time_scale::height);
            long level = 0;
            const std::size_t merged =
                shape_.work().size() > 4 ? 8 : 1;  // to bound the page's size
            for (std::size_t i = 0; i < strip.slots().size(); i += merged) {
                const auto first = strip.slots().begin() + static_cast<long>(i);
                const nanos busy =
                    std::accumulate(first, first + static_cast<long>(merged), nanos{}) /
                    static_cast<long>(merged);
                const long next = (busy * steps + strip.width() - nanos{1}) / strip.width();
                if (std::exchange(level, next) == next) continue;
                outline += formatted("H{}V{}", scale_.x(strip.width() * static_cast<long>(i)),
                                     time_scale::height - time_scale::height * level / steps);
            }
            const std::string what = key.second == gpu_op_type::kernel ? "kernels"
                                     : key.second == gpu_op_type::copy ? "copies"
                                                                       : "paging";
            lanes_ += html_lane(
                run_.gpus.size() > 1 && key.first >= 0 ? formatted("GPU {} {}", key.first, what)
                                                       : what,
                time_scale::picture(what,
                                    path("work", formatted("{}H{}V{}z", outline, time_scale::width,
                                                           time_scale::height))));
        }
    }

    void add_throttling() {
        std::string strips;
        std::string edge;
        const auto count = static_cast<long>(run_.gpus.size());
        for (std::size_t slot = 0; slot < run_.gpus.size(); ++slot) {
            const span_list& spans = shape_.throttling(slot);
            if (spans.spans().empty()) continue;
            strips += formatted(
                R"svg(<path class="throttle g{}" transform="translate(0 {})" d="{}"/>)svg",
                slot % 8, time_scale::height / count * static_cast<long>(slot),
                scale_.boxes(spans, time_scale::height / count));
            edge += scale_.boxes(spans, time_scale::height / 25);
        }
        if (strips.empty()) return;
        lanes_ += html_lane("throttled", time_scale::picture("throttling", strips));
        marks_ += path("throttled", edge);
    }

    // Of very many, an even choice.
    void add_notes() {
        std::string pins;
        std::string rules;
        const auto add = [&](const auto& list, const char* kind, auto is_shown) {
            const std::size_t step = list.size() / (max_notes + 1) + 1;
            for (std::size_t i = 0; i < list.size(); i += step) {
                if (!is_shown(list[i])) continue;
                pins +=
                    formatted(R"(<span class="pin {}" style="--a:{}" title="{}">{}</span>)", kind,
                              scale_.x(list[i].t), html_text(shortened(list[i].text, 300)),
                              html_text(shortened(list[i].text, 40)));
                if (list.size() <= max_notes / 4) rules += rule_at(scale_.x(list[i].t));
            }
            if (!pins.empty())
                lanes_ += html_lane(std::string(kind) + 's', std::exchange(pins, {}));
        };
        add(run_.messages, "message", [](const message&) { return true; });
        add(run_.events, "event", [](const event& each) {
            return prominence_of(each) != prominence::routine && each.t > micros{};
        });
        marks_ += path("note", rules);
    }

    const summary& run_;
    const chart_data& shape_;
    time_scale scale_;
    std::string lanes_;
    std::string marks_;
};

}  // namespace

std::string html_lane(const std::string& side, const std::string& content) {
    return formatted(
        R"(<div class="row lane"><div class="side">{}</div><div class="plot">{}</div></div>)"
        "\n",
        side, content);
}

std::string html_lane_box(const std::string& legend, const std::string& lanes,
                          const std::string& marks) {
    return formatted(
        R"(<div class="lanes"><div class="tools">{}<button id="reset" disabled>Whole run</button></div>
{}<div class="row"><div class="side"><output id="now"></output></div><div class="plot" id="axis"></div></div></div>
<svg class="hidden"><defs><g id="marks">{}</g></defs></svg>
)",
        legend, lanes, marks);
}

std::string html_lanes(const summary& run, const chart_data& shape) {
    return lane_maker(run, shape).run();
}

}  // namespace gpumon
