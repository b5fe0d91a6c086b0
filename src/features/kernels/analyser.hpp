// Folds a trace into its summary, in memory that does not grow with its length.
#pragma once

#include <map>

#include "analysis/statistics/running_variance.hpp"
#include "features/kernels/idle_gaps.hpp"
#include "features/run_state.hpp"

namespace gpumon {

class kernels_feature::analyser {
public:
    void add(const gpu_op_definition& definition, const run_state& state);
    // An op that has no definition is counted as lost.
    void add(const gpu_op_event& op, const run_state& state);
    void finish(summary& run, const run_state& state) const;

private:
    struct tally {
        gpu_op_definition definition;
        running_variance seconds = {};
        std::int64_t count = 0;
        double amount = 0;
        double timed_amount = 0;
        gpu_op_event longest = {};
        bool shape_varies = false;
    };

    static kernel_summary kernel_of(const tally& each);
    static void add_paging(const tally& each, paging_summary& into);

    std::vector<tally> tallies_;
    std::map<int, std::size_t> places_;  // by the op's id; builds of one kernel share a tally
    std::map<std::string, std::size_t> kernels_;
    idle_gaps gaps_;
    std::int64_t undefined_ = 0;
};

}  // namespace gpumon
