// Adds up each GPU's counter samples.
#pragma once

#include "features/run_state.hpp"
#include "features/summary.hpp"

namespace gpumon {

class counters_feature::analyser {
public:
    explicit analyser(const run_facts& facts) : totals_(facts.gpus.size()) {}

    void add(const counter_sample& sample, const run_state& /*state*/) {
        const double seconds = to_seconds(sample.duration);
        totals_.at(sample.slot)
            .merge({1, seconds, sample.sm_active * seconds, sample.dram_read_bytes,
                    sample.dram_write_bytes, sample.pcie_rx_bytes, sample.pcie_tx_bytes});
    }

    void finish(summary& run, const run_state& /*state*/) const {
        for (std::size_t slot = 0; slot < totals_.size(); ++slot) {
            if (totals_[slot].samples > 0) run.gpus[slot].counters = totals_[slot];
        }
    }

private:
    std::vector<counter_summary> totals_;  // by slot
};

}  // namespace gpumon
