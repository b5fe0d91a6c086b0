// What is known of why a job died.
#pragma once

#include "features/summary.hpp"

namespace gpumon {

// `run` is one recording's summary, and `start` is its place on the job's time axis.
crash_clues clues_of(const summary& run, micros start);

// Returns a line for each thing that is known. It returns none if there is nothing to say about the
// GPU, as most failures have nothing to do with it.
std::vector<std::string> post_mortem(const summary& job);

}  // namespace gpumon
