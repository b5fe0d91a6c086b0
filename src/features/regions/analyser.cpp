#include "features/regions/analyser.hpp"

#include <algorithm>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// A row's activity is a mean over a span that ended about this long before the row.
constexpr nanos activity_lag = 110ms;
// Kokkos launches a kernel, and meets its fault in a later fence or copy.
constexpr std::size_t last_names_kept = 4;

}  // namespace

std::uint32_t region_meter::number_of(const std::string& name) {
    if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
    const auto [place, is_new] =
        numbers_.emplace(numbers_.size() < max_names ? name : "(further names)",
                         static_cast<std::uint32_t>(tallies_.size()));
    if (is_new) {
        tallies_.emplace_back(place->first, gpu_count_);
        depths_.push_back(0);
        is_touched_.push_back(false);
    }
    return place->second;
}

void region_meter::close(const open_pass& pass, nanos t, bool finished) {
    tallies_[pass.name].add_pass(t - pass.began, finished);
    if (--depths_[pass.name] == 0) turns_.push_back({t, pass.name});
}

void region_meter::add(const region_edge& edge) {
    last_edge_ = edge.t;
    if (edge.kind == edge_kind::begin) {
        if (open_.count(edge.pass) != 0) return;
        const std::uint32_t name = number_of(edge.name);
        open_.emplace(edge.pass, open_pass{name, edge.t});
        std::erase(last_names_, name);
        last_names_.push_back(name);
        if (last_names_.size() > last_names_kept) last_names_.erase(last_names_.begin());
        if (++depths_[name] == 1) turns_.push_back({edge.t, name});
    } else if (const auto found = open_.find(edge.pass); found != open_.end()) {
        close(found->second, edge.t, edge.kind == edge_kind::end);
        open_.erase(found);
    }
}

void region_meter::add(const row& sample, bool follows) {
    if (turns_.empty() && touched_.empty()) return;
    rows_.push_back({sample, follows});
    std::optional<double> most;
    for (const readings& gpu : sample.gpus) most = std::max(most, gpu[metric::memory_usage]);
    if (most) memory_.emplace_back(sample.t, *most);
}

std::vector<std::string> region_meter::last_names() const {
    std::vector<std::string> names;
    names.reserve(last_names_.size());
    for (const std::uint32_t name : last_names_) names.push_back(tallies_[name].name());
    return names;
}

void region_meter::take_turns(nanos until, const std::vector<energy_meter>& meters) {
    for (; !turns_.empty() && turns_.front().t <= until; turns_.pop_front()) {
        const auto [t, name] = turns_.front();
        region_tally& tally = tallies_[name];
        tally.is_in_stretch() ? tally.end_stretch(t, meters) : tally.begin_stretch(t, meters);
        if (!is_touched_[name]) touched_.push_back(name);
        is_touched_[name] = true;
    }
}

void region_meter::weigh(const waiting_row& next, nanos until) {
    std::erase_if(touched_, [&](std::uint32_t name) {
        tallies_[name].add_activity(next.sample, until, next.follows);
        is_touched_[name] = tallies_[name].is_in_stretch();
        return !is_touched_[name];
    });
}

void region_meter::settle(nanos until, const std::vector<energy_meter>& meters) {
    while (!rows_.empty() || !memory_.empty()) {
        const nanos row_at = rows_.empty() ? nanos::max() : rows_.front().sample.t - activity_lag;
        const nanos memory_at = memory_.empty() ? nanos::max() : memory_.front().first;
        if (std::min(row_at, memory_at) > until) break;
        take_turns(std::min(row_at, memory_at), meters);
        if (row_at <= memory_at) {
            weigh(rows_.front(), row_at);
            rows_.pop_front();
            continue;
        }
        for (const std::uint32_t name : touched_) {
            if (tallies_[name].is_in_stretch()) tallies_[name].add_memory(memory_.front().second);
        }
        memory_.pop_front();
    }
    take_turns(until, meters);
}

std::vector<region_summary> region_meter::finish(nanos end, const run_facts& run,
                                                 const std::vector<energy_meter>& meters) && {
    for (const auto& [number, pass] : open_) close(pass, std::max(end, last_edge_), false);
    settle(nanos::max(), meters);
    std::vector<region_summary> all;
    all.reserve(tallies_.size());
    for (const region_tally& tally : tallies_) {
        all.push_back(tally.result(run, floor_micros(end), meters));
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& a, const auto& b) { return a.active_s > b.active_s; });
    return all;
}

}  // namespace gpumon
