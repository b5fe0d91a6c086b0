#include "features/charts/owner_chart.hpp"

#include "features/charts/time_scale.hpp"
#include "features/summary.hpp"
#include "report/html.hpp"

namespace gpumon {
namespace {

struct stacked_owner {
    const char* kind;  // also the name of its colour
    const char* label;
    double memory_sample::*bytes;
};

// From the bottom up. What changes least lies lowest.
constexpr auto stacked_owners = std::to_array<stacked_owner>({
    {owner_kind::other_processes, "other processes", &memory_sample::other_processes},
    {owner_kind::context, "CUDA context and code", &memory_sample::context},
    {owner_kind::library, "libraries", &memory_sample::library},
    {owner_kind::live, "live data", &memory_sample::live},
    {owner_kind::cached, "cached in a pool", &memory_sample::cached},
    {owner_kind::pool, "a pool, used or not", &memory_sample::pool},
    {owner_kind::unexplained, "unexplained", &memory_sample::unexplained},
});

// The height of the lowest `count` owners together.
double stack_height(const memory_sample& sample, std::size_t count = stacked_owners.size()) {
    double bytes = 0;
    for (std::size_t i = 0; i < count; ++i)
        bytes += std::max(sample.*stacked_owners.at(i).bytes, 0.0);
    return bytes;
}

// A step's tensors come and go between two samples. At their peak they used the pool's cached
// memory first, so the total grows only by what did not fit there.
memory_sample at_live_peak(memory_sample sample) {
    const double more = std::max(sample.live_peak - sample.live, 0.0);
    sample.live += more;
    sample.cached = std::max(sample.cached - more, 0.0);
    return sample;
}

}  // namespace

void owner_chart::owner_slot::merge(const owner_slot& later) {
    if (!later.fullest) return;
    if (!fullest || later.fullest->live > fullest->live) fullest = later.fullest;
    last = later.last;
}

void owner_chart::add(const memory_sample& sample, nanos rank_start) {
    gpu_history& history = of_rank_[sample.slot];
    // A sample is recorded only if it differs from the last, so its peak recurs until the next.
    const memory_sample peak = at_live_peak(sample);
    history.slots.at(rank_start + sample.t).merge({peak, peak});
    history.live_peak = std::max({history.live_peak, sample.live, sample.live_peak});
}

void owner_chart::end_rank() {
    for (auto& [slot, history] : std::exchange(of_rank_, {})) {
        if (!kept_ || history.live_peak > kept_->live_peak) kept_ = std::move(history);
    }
}

void owner_chart::add_picture(section& into, const summary& job) const {
    if (!kept_) return;
    const time_scale scale{{job.begin(), job.end()}};
    std::vector<std::pair<long, const memory_sample*>> levels;  // each lasts until the next
    double top = 0;
    for (std::size_t i = 0; i < kept_->slots.slots().size(); ++i) {
        const owner_slot& slot = kept_->slots.slots()[i];
        if (!slot.fullest) continue;
        const long x = scale.x(kept_->slots.start_of(i));
        if (!levels.empty() && levels.back().first == x) levels.pop_back();
        levels.emplace_back(x, &*slot.fullest);
        levels.emplace_back(scale.x(kept_->slots.start_of(i + 1)), &*slot.last);
        top = std::max({top, stack_height(*slot.fullest), stack_height(*slot.last)});
    }
    if (!(top > 0) || !std::isfinite(top)) return;
    std::string areas;
    std::string legend;
    // Each area reaches down to the axis, and the lower owners' are drawn over it.
    for (std::size_t count = stacked_owners.size(); count > 0; --count) {
        const stacked_owner& owner = stacked_owners.at(count - 1);
        if (std::ranges::none_of(levels, [&](auto each) { return each.second->*owner.bytes > 0; }))
            continue;
        std::string outline = formatted("M0 {}", time_scale::height);
        for (const auto& [x, sample] : levels) {
            outline += formatted(
                "H{}V{}", x,
                std::lround((1 - stack_height(*sample, count) / top) * time_scale::height));
        }
        areas += formatted(R"(<path class="work owner-{}" d="{}H{}V{}z"/>)", owner.kind, outline,
                           time_scale::width, time_scale::height);
        legend += formatted("<span>{}</span> ",
                            html_key(std::string("owner-") + owner.kind, owner.label));
    }
    into.add(picture{formatted(
        R"(<figure class="owners"><div class="row"><div class="side y"><span>{}</span><span>{}</span><span>0</span></div><div class="plot">{}</div></div>)"
        R"(<div class="ends"><span>{:.1f} s</span><span>{:.1f} s</span></div><div class="legend">{}</div></figure>)"
        "\n",
        si_text(top, "B"), si_text(top / 2, "B"),
        time_scale::svg("The owners of the memory over time", areas), to_seconds(job.begin()),
        to_seconds(job.end()), legend)});
}

}  // namespace gpumon
