// A run's readings, regions, throttling and gaps, thinned to what a picture can show.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/busy_strip.hpp"
#include "features/readings/column_statistics.hpp"

namespace gpumon {

// Stretches of time, in order. When there are too many, those that are closest are joined.
class span_list {
public:
    using span = std::pair<nanos, nanos>;
    static constexpr std::size_t max_spans = 1000;

    void add(nanos from, nanos to);
    const std::vector<span>& spans() const { return spans_; }

private:
    std::vector<span> spans_;
    nanos bridged_{};
};

// Thinning keeps each metric's least and greatest value.
class chart_data {
public:
    struct column_digest {
        weighted_means means;
        extremes range;
    };
    struct bucket {
        micros first{};
        micros last{};
        bool follows_gap = false;
        std::vector<column_digest> digests;  // by slot, and then the host's
    };

    // The more series there are, the fewer buckets, so that a page's size is bounded. It takes
    // one in `share` of the page's points.
    explicit chart_data(const run_facts& run, std::size_t share = 1);

    void add(const row& sample);
    void add(const region_edge& edge);
    void add(const gpu_op_definition& defined) { types_[defined.id] = defined.type; }
    void add(const gpu_op_event& done);
    void add(const counter_sample& sample);
    // Closes the regions that are open.
    void finish(micros end);

    const std::vector<bucket>& buckets() const { return buckets_; }
    bool is_thinned() const { return rows_ > buckets_.size(); }
    const span_list& gaps() const { return gaps_; }
    const span_list& throttling(std::size_t slot) const { return throttling_.at(slot); }
    // The trace, by GPU and type of operation.
    const std::map<std::pair<int, std::string>, busy_strip>& work() const { return work_; }
    // By slot, each as a run of one GPU. Empty without --counters.
    const std::vector<chart_data>& counters() const { return counters_; }
    // Null for a name beyond the first few hundred.
    const span_list* region(const std::string& name) const;

private:
    struct region_lane {
        span_list spans;
        std::size_t depth = 0;
        nanos began{};
    };

    void add_row(const row& sample, bool follows_gap);
    bucket& bucket_for(micros t, bool follows_gap);
    bool are_apart(const bucket& earlier, micros t) const;

    gap_detector detector_;
    std::size_t max_buckets_;
    micros width_{1};
    std::vector<bucket> buckets_;
    std::size_t rows_ = 0;
    span_list gaps_;
    std::vector<span_list> throttling_;
    std::map<std::string, region_lane> regions_;
    std::unordered_map<std::uint64_t, region_lane*> open_;
    std::unordered_map<int, std::string> types_;
    std::map<std::pair<int, std::string>, busy_strip> work_;
    std::vector<chart_data> counters_;
};

}  // namespace gpumon
