// Folds a run's records into its summary, in bounded memory.
#pragma once

#include "features/kernels/analyser.hpp"
#include "features/limits/run_history.hpp"
#include "features/messages/analyser.hpp"
#include "features/readings/column_statistics.hpp"
#include "features/regions/analyser.hpp"

namespace gpumon {

class summariser {
public:
    explicit summariser(run_facts run);

    // Must come before any record that lies past the end.
    void ends(const run_end& end);

    void add(const power_sample& watts);
    void add(const row& sample);
    void add(const energy_reading& joules);
    void add(const event& happened);
    void add(const message& said) { messages_.add(said); }
    void add(const region_edge& edge);

    void add(const gpu_op_definition& defined) { trace_.add(defined); }
    void add(const gpu_op_event& done) { trace_.add(done); }
    void add(const counter_sample& sample) { counters_.at(sample.slot).add(sample); }

    // Of the records so far.
    summary result() const;

private:
    void settle(micros until);
    void add_gpus(summary& all) const;
    void add_findings(summary& all) const;

    run_facts run_;
    std::optional<run_end> end_;
    gap_detector gaps_;
    column_statistics host_;
    std::vector<column_statistics> columns_;
    std::vector<energy_meter> meters_;
    region_meter regions_;
    run_history history_;
    std::vector<counter_summary> counters_;
    trace_meter trace_;
    message_list messages_;
    std::vector<event> events_;
    micros last_row_{};
    micros settled_ = -std::chrono::hours{1};
    std::int64_t rows_ = 0;
};

}  // namespace gpumon
