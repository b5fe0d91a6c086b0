// Decides which of the things that GPUs did in some stretch of time are worth a finding.
#pragma once

#include "analysis/findings/finding.hpp"
#include "features/limits/run_history.hpp"

namespace gpumon {

// Every run has a moment of start-up and a change of pace or two. In a part, they may be all.
enum class extent : std::uint8_t { run, part };

// Limits, throttling and imbalance.
verdict judge(const history_slice& history, const std::vector<device>& gpus, extent of);

}  // namespace gpumon
