// Probes each query once before the job starts, to learn which columns a GPU gets.
#pragma once

#include "collect/sampler/task.hpp"

namespace gpumon {

// Drops the tasks and metrics that are not supported, and returns events that say why. GPUs are
// probed in parallel. A task that has not answered within `timeout` is kept, with all its metrics.
std::vector<event> drop_unsupported(task_list& tasks, micros timeout);

}  // namespace gpumon
