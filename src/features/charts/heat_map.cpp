#include "features/charts/heat_map.hpp"

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "features/ranks/shown_gpus.hpp"
#include "report/html.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_unusual_rows = 4;
// A GPU is unusual only if its mean load lies this far from that of all.
constexpr double min_unusual_difference = 0.1;

struct heat_row {
    std::string name;
    std::string levels = {};  // for each slot, a digit for its tenth of the scale, or "-"
    // Why the row is picked out, if it is: "straggler" or "unusual".
    std::optional<std::string> mark = {};

    void add(std::optional<double> share) {
        levels +=
            share ? static_cast<char>('0' + std::clamp(static_cast<int>(*share * 10), 0, 9)) : '-';
    }

    static void fields(auto& self, auto visit) {
        visit("name", self.name);
        visit("levels", self.levels);
        visit("mark", self.mark);
    }
};

struct heat_map {
    std::string quantity;
    std::string colour;  // one of the names in web/colours.css
    double begin_s = 0;
    double slot_s = 0;
    std::vector<heat_row> rows = {};

    static void fields(auto& self, auto visit) {
        visit("quantity", self.quantity);
        visit("begin_s", self.begin_s);
        visit("slot_s", self.slot_s);
        visit("rows", self.rows);
    }
};

bool is_straggling(const summary& job, int rank) {
    return std::ranges::any_of(job.judged.findings, [&](const finding& each) {
        return (each.id == finding_id::straggler || each.id == finding_id::hang) &&
               each.rank == rank;
    });
}

// The GPUs' trends have slots of one width.
heat_map load_map(const summary& job) {
    const bool has_sm_activity = job.gpus[0].load_metric() == metric::sm_active;
    heat_map made{has_sm_activity ? "SM activity" : "utilisation", time_kind::busy,
                  to_seconds(job.gpus[0].over_time.start_of(0)),
                  to_seconds(job.gpus[0].over_time.width())};
    running_mean usual;
    for (const gpu_summary& gpu : job.gpus) usual.add(gpu.mean(gpu.load_metric()), 1);
    auto unusual = most_unusual_gpus(job, max_unusual_rows);
    std::erase_if(unusual, [&](const gpu_summary* gpu) {
        const auto load = gpu->mean(gpu->load_metric());
        return !load || std::abs(*load - usual.value().value_or(0)) < min_unusual_difference;
    });
    for (const gpu_summary& gpu : job.gpus) {
        heat_row& row = made.rows.emplace_back(heat_row{shortened(name_in_job(job, gpu), 34)});
        for (const trend_slot& slot : gpu.over_time.slots()) row.add(slot.mean(gpu.load_metric()));
        if (std::ranges::count(unusual, &gpu) > 0) row.mark = "unusual";
        if (std::ranges::any_of(gpu.ranks(), [&](int rank) { return is_straggling(job, rank); }))
            row.mark = finding_id::straggler;
    }
    return made;
}

// Stacks do not show every wait, so they can make the straggler seem to wait as much as any rank.
bool does_straggler_wait_least(const summary& job) {
    const auto least = std::ranges::min_element(
        job.by_rank, {}, [](const rank_figures& each) { return each.host_waiting.value_or(1); });
    return std::ranges::none_of(job.by_rank, [&](const rank_figures& each) {
        return is_straggling(job, each.rank) && each.host_waiting > least->host_waiting;
    });
}

// The GPUs' time in collectives if that was traced, and otherwise the hosts' waiting. A trace has
// nothing of a collective that never ends.
std::optional<heat_map> waiting_map(const summary& job) {
    const auto is_known = [&](rank_figures::series rank_figures::*series) {
        return std::ranges::any_of(job.by_rank, [&](const rank_figures& each) {
            return std::ranges::any_of(each.*series, [](auto share) { return share.has_value(); });
        });
    };
    const bool is_traced = is_known(&rank_figures::communication_over_time) &&
                           !(job.hang && is_known(&rank_figures::host_waiting_over_time));
    const auto series =
        is_traced ? &rank_figures::communication_over_time : &rank_figures::host_waiting_over_time;
    if (!job.by_rank_axis || !is_known(series)) return std::nullopt;
    if (!is_traced && !job.hang && !does_straggler_wait_least(job)) return std::nullopt;
    heat_map made{is_traced ? "time in collectives" : "the host's waiting",
                  time_kind::communication, to_seconds(job.by_rank_axis->t),
                  to_seconds(job.by_rank_axis->slot)};
    for (const rank_figures& each : job.by_rank) {
        heat_row& row = made.rows.emplace_back(heat_row{formatted(
            "rank {}{}", each.rank, each.host ? " on " + shortened(*each.host, 24) : "")});
        for (const std::optional<double> share : each.*series) row.add(share);
        if (is_straggling(job, each.rank)) row.mark = finding_id::straggler;
    }
    return made;
}

picture picture_of(const heat_map& map) {
    return {formatted(
        R"(<div class="heat-map {0}"><div class="legend"><span>{1}: 0% <i class="ramp"></i> 100%</span></div>)"
        R"(<canvas tabindex="0" role="img" aria-label="{1} over time, for each rank">The drawing needs JavaScript.</canvas><output aria-live="polite"></output>{2}</div>)"
        "\n",
        map.colour, html_text(map.quantity), html_data(to_json(map)))};
}

}  // namespace

void add_heat_map(const summary& job, document& report) {
    section& into = report.section_at(page_place::ranks, "Ranks");
    if (const auto waiting = waiting_map(job)) {
        into.add(picture_of(*waiting));
        into.add_paragraph("",
                           "A rank that holds the others up has the least colour, since it need "
                           "not wait. Blank stretches were not observed.");
    }
    if (job.is_merged() && job.gpus.size() > 1) into.add(picture_of(load_map(job)));
}

}  // namespace gpumon
