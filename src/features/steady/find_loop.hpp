// Finds the part of a run that repeats, from its GPUs' load.
#pragma once

#include "analysis/interval_set.hpp"
#include "features/steady/load_timeline.hpp"

namespace gpumon {

// From the loop's first work after `earliest` to its last. Nothing if the GPUs hardly worked.
std::optional<time_interval> find_work(const load_timeline& load, nanos earliest);

// A loop that pauses at the end of each cycle, say to save a checkpoint, also does so after its
// last work. If the cycles of `work` are that regular, this adds one pause, ending by `run_end`.
time_interval with_last_pause(const load_timeline& load, time_interval work, nanos run_end);

}  // namespace gpumon
