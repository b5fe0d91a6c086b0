// Follows the job's collectives: it records each process's counts now and then, and ties the traced
// kernels to the calls that they did.
#pragma once

#include "features/collectives/collector/nccl_process.hpp"
#include "pipeline/batch.hpp"

namespace gpumon {

class collective_collector {
public:
    struct last_call {
        micros t{};
        std::string text;  // "all-reduce 412"
    };

    // `folder` is the tracer's, and `origin` the start of the run on the monotonic clock.
    collective_collector(std::string folder, micros origin, bool traces_whole_run)
        : folder_(std::move(folder)), origin_(origin), traces_whole_run_(traces_whole_run) {}

    // Call this with every batch, before its ops are dropped.
    void add(const batch& gathered);
    // Call this often. `is_stalled` has the counts recorded now, if they have changed.
    batch collect(micros now, bool is_stalled);
    batch finish(micros now);

    bool has_processes() const { return !processes_.empty(); }
    // The latest of any process.
    std::optional<last_call> latest_call() const;

private:
    struct followed {
        std::unique_ptr<nccl_process> process;
        micros recorded_at{};
        std::optional<micros> settled_call = {};  // the last call that a settled record includes
    };

    void open_new_processes();
    void record_counts(followed& each, micros now, bool must_settle);
    void record_kernels(std::vector<collective_timer::kernel> kernels,
                        const window_digest* window = nullptr);

    std::string folder_;
    micros origin_;
    bool traces_whole_run_;
    std::vector<followed> processes_;
    int next_id_ = 1;
    micros next_search_{};
    micros next_release_{};
    collective_timer timer_;
    batch out_;
};

}  // namespace gpumon
