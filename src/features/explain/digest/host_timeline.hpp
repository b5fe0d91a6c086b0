// What one process's threads did in a window: their calls to CUDA, and their stacks between those.
#pragma once

#include <span>
#include <unordered_map>

#include "features/explain/observed_window.hpp"

namespace gpumon {

class host_timeline {
public:
    // It keeps the calls and samples of `pid`, without the calls of threads that queued none of
    // `ops`: a watchdog's calls say nothing about why a GPU waited.
    host_timeline(const observed_window& window, int pid, std::span<const gpu_op_event> ops);

    // In the order of their beginnings. Each has a frame if one can be told. A thread that Python
    // did not start, as in PyTorch's backward pass, launches for the line at which the feeder
    // waits, also while it runs a hook that is written in Python.
    const std::vector<host_call>& calls() const { return calls_; }
    // Null if the call was not seen.
    const host_call* launch_of(const gpu_op_event& op) const;
    // The samples of `thread`, or if it ran no Python then, those of the thread behind it.
    std::span<const window_sample> samples_for(int thread, nanos begin, nanos end) const;
    int thread_behind(int thread) const { return has_frames_.contains(thread) ? thread : feeder_; }

private:
    void find_feeder(int main_thread);

    std::vector<host_call> calls_;
    std::unordered_map<std::uint64_t, std::size_t> by_correlation_;
    std::map<int, std::vector<window_sample>> samples_;
    std::map<int, std::int64_t> has_frames_;  // how many calls of each thread came with a frame
    int feeder_ = 0;
};

}  // namespace gpumon
