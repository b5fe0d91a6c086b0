// Lets a run gain its GPUs after the job has started. A driver without persistence mode can take
// many seconds to answer, and the table must then be written again with the GPUs' columns.
#pragma once

#include "commands/sampling/sample_feed.hpp"

namespace gpumon {

// Keeps a copy of the run's batches for as long as the GPUs may still arrive.
class late_gpu_backlog {
public:
    void start_waiting() { batches_.emplace(); }
    void stop_waiting() { batches_.reset(); }

    // Does nothing unless the backlog is waiting.
    void keep(const batch& gathered);
    // Returns the batches to replay, once, when `feed` has found GPUs. Stops waiting if it found
    // none, or if the wait has taken too much time or memory.
    std::optional<std::vector<batch>> take_if_gpus_arrived(const sample_feed& feed, micros elapsed);

private:
    std::optional<std::vector<batch>> batches_;
    std::size_t record_count_ = 0;
};

// Drops the records of GPUs that were found too late to be among the table's `gpu_count`.
void drop_gpus_without_columns(batch& gathered, std::size_t gpu_count);

}  // namespace gpumon
