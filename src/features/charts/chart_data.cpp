#include "features/charts/chart_data.hpp"

#include <algorithm>

namespace gpumon {
namespace {

// A thinned point takes about 30 bytes of a page.
constexpr std::size_t max_points = 120'000;
constexpr std::size_t max_names = 512;
constexpr std::size_t max_strips = 32;

}  // namespace

void span_list::add(nanos from, nanos to) {
    if (!spans_.empty() && from - spans_.back().second <= bridged_) {
        spans_.back().second = to;
        return;
    }
    spans_.emplace_back(from, to);
    if (spans_.size() <= max_spans) return;
    bridged_ = std::max(bridged_ * 2, nanos{1000});
    for (const auto& [begin, end] : std::exchange(spans_, {})) add(begin, end);
}

chart_data::chart_data(const run_facts& run, std::size_t share)
    : detector_(run.interval), throttling_(run.gpus.size()) {
    std::size_t series = 2;
    for (const device& gpu : run.gpus) series += std::min<std::size_t>(gpu.metrics.size(), 20);
    max_buckets_ =
        std::clamp<std::size_t>(max_points / share / series, 16,
                                std::min<std::size_t>(6000, 20'000 / (run.gpus.size() + 1)));
}

bool chart_data::are_apart(const bucket& earlier, micros t) const {
    return earlier.first / width_ != t / width_;
}

chart_data::bucket& chart_data::bucket_for(micros t, bool follows_gap) {
    while (buckets_.size() >= max_buckets_ && are_apart(buckets_.back(), t)) {
        width_ *= 2;
        for (bucket& next : std::exchange(buckets_, {})) {
            if (buckets_.empty() || are_apart(buckets_.back(), next.first)) {
                buckets_.push_back(std::move(next));
                continue;
            }
            bucket& kept = buckets_.back();
            kept.last = next.last;
            for (std::size_t i = 0; i < kept.digests.size(); ++i) {
                kept.digests[i].means.add(next.digests[i].means);
                kept.digests[i].range.add(next.digests[i].range);
            }
        }
    }
    if (buckets_.empty() || are_apart(buckets_.back(), t)) {
        buckets_.push_back({t, t, follows_gap, std::vector<column_digest>(throttling_.size() + 1)});
    }
    return buckets_.back();
}

void chart_data::add(const row& sample) {
    const micros before = buckets_.empty() ? sample.t : buckets_.back().last;
    const bool follows_gap = detector_.advance(sample.t) == micros{} && sample.t > before;
    if (follows_gap) gaps_.add(before, sample.t);
    add_row(sample, follows_gap);
}

void chart_data::add_row(const row& sample, bool follows_gap) {
    const micros before = buckets_.empty() ? sample.t : buckets_.back().last;
    bucket& into = bucket_for(sample.t, follows_gap);
    into.last = sample.t;
    ++rows_;
    const auto add = [&](std::size_t place, const readings& values) {
        into.digests[place].means.add(values, 1);
        into.digests[place].range.add(values);
    };
    add(throttling_.size(), sample.host);
    for (std::size_t slot = 0; slot < std::min(sample.gpus.size(), throttling_.size()); ++slot) {
        add(slot, sample.gpus[slot]);
        if (sample.gpus[slot][metric::throttle] > 0.0)
            throttling_[slot].add(follows_gap ? sample.t : before, sample.t);
    }
}

void chart_data::add(const region_edge& edge) {
    if (edge.kind == edge_kind::begin) {
        if (regions_.size() >= max_names && !regions_.contains(edge.name)) return;
        region_lane& lane = regions_[edge.name];
        if (open_.emplace(edge.pass, &lane).second && lane.depth++ == 0) lane.began = edge.t;
    } else if (const auto found = open_.find(edge.pass); found != open_.end()) {
        region_lane& lane = *found->second;
        if (--lane.depth == 0) lane.spans.add(lane.began, edge.t);
        open_.erase(found);
    }
}

void chart_data::add(const gpu_op_event& done) {
    const auto type = types_.find(done.op);
    if (type == types_.end() || !done.is_timed() || done.duration == nanos{}) return;
    const std::pair key{done.gpu,
                        type->second == gpu_op_type::fill ? gpu_op_type::copy : type->second};
    if (work_.size() < max_strips || work_.contains(key)) work_[key].add(done.begin, done.duration);
}

void chart_data::add(const counter_sample& sample) {
    if (counters_.empty()) {
        run_facts one;

        one.gpus.emplace_back().set_columns(
            {metric::sm_active, metric::dram_bandwidth, metric::pcie_rx, metric::pcie_tx});
        counters_.assign(throttling_.size(), chart_data(one, 4 * throttling_.size()));
    }
    const double seconds = to_seconds(sample.duration);
    row as_row{.t = sample.t - floor_micros(sample.duration / 2), .gpus = {{}}};
    as_row.gpus[0].set(metric::sm_active, sample.sm_active);
    as_row.gpus[0].set(metric::dram_bandwidth,
                       (sample.dram_read_bytes + sample.dram_write_bytes) / seconds);
    as_row.gpus[0].set(metric::pcie_rx, sample.pcie_rx_bytes / seconds);
    as_row.gpus[0].set(metric::pcie_tx, sample.pcie_tx_bytes / seconds);
    chart_data& own = counters_.at(sample.slot);
    const bool follows_gap =
        !own.buckets_.empty() && as_row.t - own.buckets_.back().last > 2 * sample.duration;
    if (follows_gap) own.gaps_.add(own.buckets_.back().last, as_row.t);
    own.add_row(as_row, follows_gap);
}

void chart_data::finish(micros end) {
    open_.clear();
    for (auto& [name, lane] : regions_) {
        if (std::exchange(lane.depth, 0) > 0)
            lane.spans.add(lane.began, std::max<nanos>(end, lane.began));
    }
}

const span_list* chart_data::region(const std::string& name) const {
    const auto found = regions_.find(name);
    return found == regions_.end() ? nullptr : &found->second.spans;
}

}  // namespace gpumon
