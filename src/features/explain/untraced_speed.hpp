// Measures how much tracing slowed the job, against the stretches between the windows.
#pragma once

#include "features/explain/window_history.hpp"
#include "features/steady/load_timeline.hpp"

namespace gpumon {

// The time within `span` in which the GPUs ran nothing at all, in pauses of a quarter second or
// more.
gpu_load silent_time(const load_timeline& load, time_interval span);

// The GPUs' load in the loop while no window was open, apart from its silent time.
gpu_load untraced_load(const window_history& history, const load_timeline& load,
                       time_interval loop);

// Nothing if too little of the loop was traced, or too little was not. The slowdown can be under 1,
// if the windows happened to miss some slow steps. It is that of the windows in `counted`.
std::optional<tracing_cost> measure_slowdown(const window_history& history,
                                             const load_timeline& load, const gpu_load& untraced,
                                             time_interval loop, time_interval counted);

}  // namespace gpumon
