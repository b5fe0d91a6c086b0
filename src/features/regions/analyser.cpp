#include "features/regions/analyser.hpp"

#include <algorithm>

#include "analysis/activity_readings.hpp"
#include "features/regions/library_ranges.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

// Kokkos launches a kernel in one region, and meets its fault in a later fence or copy.
constexpr std::size_t last_names_kept = 4;

}  // namespace

interval_join::track regions_feature::analyser::track_of(const std::string& name,
                                                         const run_state& state) {
    if (const auto found = tracks_.find(name); found != tracks_.end()) return found->second;
    const bool is_from_library = is_library_range(name);
    const bool has_room = (is_from_library ? library_names_ : names_).take(name);
    const char* further = is_from_library ? further_library_ranges : further_regions;
    const auto [entry, is_new] =
        tracks_.emplace(has_room ? name : further, static_cast<track>(tallies_.size()));
    if (is_new) tallies_.emplace_back(entry->first, state.facts().gpus.size());
    return entry->second;
}

void regions_feature::analyser::close(const open_pass& pass, nanos t, bool is_finished) {
    tallies_[pass.name].add_pass(pass.earlier + (t - pass.began.value_or(t)), is_finished);
    if (pass.began) join_.close(pass.name, t);
}

void regions_feature::analyser::add(const region_edge& edge, const run_state& state) {
    last_edge_ = edge.t;
    const auto known = open_.find(edge.pass);
    if (known != open_.end() && edge.kind == edge_kind::paused) {
        open_pass& pass = known->second;
        pass.earlier += edge.t - std::exchange(pass.began, std::nullopt).value_or(edge.t);
        join_.close(pass.name, edge.t);
    } else if (known != open_.end() && edge.kind == edge_kind::begin) {
        if (known->second.began) return;
        known->second.began = edge.t;
        join_.open(known->second.name, edge.t);
    } else if (edge.kind == edge_kind::begin) {
        const track name = track_of(edge.name, state);
        open_.emplace(edge.pass, open_pass{name, edge.t});
        join_.open(name, edge.t);
        std::erase(last_to_begin_, name);
        last_to_begin_.push_back(name);
        if (last_to_begin_.size() > last_names_kept) last_to_begin_.erase(last_to_begin_.begin());
    } else if (known != open_.end()) {
        close(known->second, edge.t, edge.kind == edge_kind::end);
        open_.erase(known);
    }
    if (join_.boundaries_ahead() > max_waiting_edges) settle(edge.t - samples_overdue, state);
}

void regions_feature::analyser::observe(const row& sample, const run_state& state) {
    if (join_.is_empty()) return;
    rows_.push_back({sample, state.since_last_row() == micros{}});
    std::optional<double> fullest;
    for (const readings& gpu : sample.gpus) fullest = std::max(fullest, gpu[metric::memory_usage]);
    if (fullest) memory_.emplace_back(sample.t, *fullest);
}

void regions_feature::analyser::sweep(nanos until, const run_state& state) {
    join_.advance(until, [&](const interval_join::boundary& next) {
        region_tally& tally = tallies_[next.on];
        next.is_start ? tally.begin_stretch(next.t, state.energy())
                      : tally.end_stretch(next.t, state.energy());
    });
}

// A row's activity and its memory are of different moments, so each is joined at its own.
void regions_feature::analyser::settle(nanos until, const run_state& state) {
    while (!rows_.empty() || !memory_.empty()) {
        const nanos row_at = rows_.empty() ? nanos::max() : rows_.front().sample.t - activity_lag;
        const nanos memory_at = memory_.empty() ? nanos::max() : memory_.front().first;
        if (std::min(row_at, memory_at) > until) break;
        sweep(std::min(row_at, memory_at), state);
        if (row_at <= memory_at) {
            join_.end_window(row_at, [&, &next = rows_.front()](track name, nanos overlap) {
                if (!next.follows_hole) tallies_[name].add_activity(next.sample, overlap);
            });
            rows_.pop_front();
        } else {
            join_.for_each_covered(
                [&](track name) { tallies_[name].add_memory(memory_.front().second); });
            memory_.pop_front();
        }
    }
    sweep(until, state);
}

void regions_feature::analyser::finish(summary& run, const run_state& state) const {
    analyser ended = *this;
    for (const auto& [number, pass] : open_)
        ended.close(pass, std::max<nanos>(run.end(), last_edge_), false);
    ended.settle(nanos::max(), state);
    for (const region_tally& tally : ended.tallies_)
        run.regions.push_back(tally.result(state.facts(), run.whole_run().elapsed, state.energy()));
    std::ranges::stable_sort(run.regions, std::greater{}, &region_summary::active_s);
    for (const track name : last_to_begin_) run.last_regions.push_back(tallies_[name].name());
}

}  // namespace gpumon
