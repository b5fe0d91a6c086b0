// All that was seen in one window, before it is reduced to a digest.
#pragma once

#include <map>

#include "features/counters/records.hpp"
#include "features/explain/records.hpp"
#include "features/kernels/records.hpp"

namespace gpumon {

// A call of the job's to the CUDA driver.
struct host_call {
    enum class type : std::uint8_t { launch, graph_launch, copy, synchronise, allocate, load_code };

    type kind = type::launch;  // a fill is a launch
    nanos begin{};
    nanos end{};
    int pid = 0;
    int thread = 0;
    std::uint64_t correlation = 0;  // that of the ops that it queued
    // In a Python process, a thread that runs no Python has no frame.
    int frame = no_frame;
    // Whether it returned only when the GPU had caught up. The digest works that out.
    bool has_waited = false;
    // It is no call, but says that all that the host did before it is known.
    bool ends_window = false;

    bool queues_kernels() const { return kind == type::launch || kind == type::graph_launch; }
};

struct region_pass {
    std::string name;
    int pid = 0;
    int thread = 0;
    nanos begin{};
    nanos end{};
};

// The lists may be in any order, and any of them but `ops` may be empty.
struct observed_window {
    // Every call in this time was seen, and so was the work that it queued. Work that was queued
    // earlier may have run in it unseen.
    nanos begin{};
    nanos end{};
    // The wider time in which tracing was on.
    nanos traced_from{};
    nanos traced_until{};
    std::vector<gpu_op_event> ops;
    std::vector<host_call> calls;
    std::vector<window_sample> samples;
    std::vector<region_pass> passes;  // those that began and ended within it
    std::vector<counter_sample> counters;
    std::vector<int> gpu_indices;  // by a counter sample's slot
    // Where the job has marked its steps: when each begins, and when the last ends.
    std::vector<nanos> step_starts;
};

using op_definitions = std::map<int, gpu_op_definition>;  // by id

}  // namespace gpumon
