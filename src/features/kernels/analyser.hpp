// Folds a trace into its summary, in memory that does not grow with its length.
#pragma once

#include <map>

#include "analysis/statistics/running_variance.hpp"
#include "features/kernels/idle_gaps.hpp"

namespace gpumon {

class trace_meter {
public:
    void add(const gpu_op_definition& defined);
    // One whose operation is unknown is counted as lost.
    void add(const gpu_op_event& done);
    // Nothing if there was no trace.
    std::optional<trace_summary> result(std::int64_t lost) const;

private:
    struct tally {
        gpu_op_definition what;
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
    std::map<int, std::size_t> places_;  // by operation: builds of one kernel share a tally
    std::map<std::string, std::size_t> kernels_;
    std::map<int, gap_finder> gaps_;
    std::int64_t unknown_ = 0;
};

}  // namespace gpumon
