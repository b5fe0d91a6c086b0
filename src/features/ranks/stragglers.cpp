#include "features/ranks/stragglers.hpp"

#include <algorithm>
#include <map>

#include "analysis/statistics/inference.hpp"
#include "base/text/format.hpp"

namespace gpumon {
namespace {

constexpr double min_clock_lag = 0.05;
constexpr double min_load_gap = 0.15;
constexpr double min_late_share = 0.03;
constexpr double min_region_ratio = 1.2;
constexpr std::size_t regions_looked_at = 3;

struct outlier {
    std::string name;
    double value;
    double usual;  // the median of the others
};

std::optional<outlier> extreme_of(named<double> values, bool is_greatest) {
    if (values.size() < 2) return std::nullopt;
    const auto found =
        std::max_element(values.begin(), values.end(), [&](const auto& a, const auto& b) {
            return is_greatest ? a.second < b.second : a.second > b.second;
        });
    std::vector<double> others;
    for (const auto& each : values) {
        if (&each != &*found) others.push_back(each.second);
    }
    return outlier{found->first, found->second, median_of(others)};
}

void add_straggler(job_summary& job, const outlier& who, const char* measure, double loss,
                   std::string text) {
    // One straggler holds up every GPU, so it comes before what limits each.
    job.whole.judged.add(
        {.id = "straggler",
         .text = std::move(text),
         .evidence = {{measure, who.value}, {std::string("usual_") + measure, who.usual}},
         .cost = 2 + std::min(loss, 1.0)});
}

// Each is held only to others of its model.
void look_at_gpus(job_summary& job) {
    std::map<std::optional<std::string>, std::pair<named<double>, named<double>>> by_model;
    for (const job_gpu& gpu : job.gpus) {
        auto& [loads, clocks] = by_model[gpu.totals.name];
        if (const auto load = gpu.load()) loads.emplace_back(gpu.name(), *load);
        const auto clock = gpu.mean(metric::sm_clock);
        if (clock && gpu.mean(metric::util) >= 0.5)
            clocks.emplace_back(gpu.name(), *clock);  // an idle one slows down
    }
    for (const auto& [model, values] : by_model) {
        const auto& [loads, clocks] = values;
        if (const auto slow = extreme_of(clocks, false);
            slow && slow->value < slow->usual * (1 - min_clock_lag)) {
            add_straggler(
                job, *slow, "sm_clock", 1 - slow->value / slow->usual,
                formatted("{} ran at {:.0f} MHz, and the others at {:.0f}: ranks that exchange "
                          "data keep its pace; leave that node out, or have it checked.",
                          slow->name, slow->value, slow->usual));
        }
        if (const auto busy = extreme_of(loads, true);
            busy && busy->value > busy->usual + min_load_gap) {
            add_straggler(job, *busy, "load", busy->value - busy->usual,
                          formatted("{} was {} active, and the others {}: they may be waiting for "
                                    "it; spread the work more evenly.",
                                    busy->name, share_text(busy->value), share_text(busy->usual)));
        }
        if (const auto calm = extreme_of(loads, false);
            loads.size() > 2 && calm->value < calm->usual - min_load_gap) {
            add_straggler(job, *calm, "load", (calm->usual - calm->value) / 2,
                          formatted("{} was only {} active, and the others {}: it has less to do, "
                                    "or its host holds it up; report on its recording alone.",
                                    calm->name, share_text(calm->value), share_text(calm->usual)));
        }
    }
}

void look_at_ranks(job_summary& job) {
    const double elapsed_s = to_seconds(job.whole.elapsed);
    auto ranks = last_tries(job.ranks);
    std::erase_if(ranks, [](const rank_summary* each) { return each->complete == false; });
    named<double> ends;
    for (const rank_summary* each : ranks) ends.emplace_back(each->name(), to_seconds(each->end()));
    if (const auto late = extreme_of(ends, true);
        late && late->value - late->usual > std::max(1.0, min_late_share * elapsed_s)) {
        add_straggler(job, *late, "end_s", 1 - late->usual / late->value,
                      formatted("The last to end was {}, {} after the others, whose GPUs stayed "
                                "allocated: spread the work more evenly.",
                                late->name, duration_text(late->value - late->usual)));
    }
    for (std::size_t i = 0; i < std::min(job.whole.regions.size(), regions_looked_at); ++i) {
        named<double> times;
        for (const rank_summary* each : ranks) {
            for (const auto& [name, seconds] : each->region_s) {
                if (name == job.whole.regions[i].name) times.emplace_back(each->name(), seconds);
            }
        }
        const auto slow = extreme_of(times, true);
        if (!slow || slow->value < slow->usual * min_region_ratio ||
            slow->value - slow->usual < std::max(0.2, min_late_share * elapsed_s))
            continue;
        add_straggler(job, *slow, "time_s", (slow->value - slow->usual) / elapsed_s,
                      formatted("In region {}, {} spent {}, and the others {}: look at its share "
                                "of the work and its node.",
                                job.whole.regions[i].name.substr(0, 100), slow->name,
                                duration_text(slow->value), duration_text(slow->usual)));
    }
}

}  // namespace

void add_stragglers(job_summary& job) {
    look_at_gpus(job);
    look_at_ranks(job);
}

}  // namespace gpumon
