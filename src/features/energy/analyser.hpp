// Reads the run's energy off the meters, which `run_state` keeps because other features need them.
#pragma once

#include "features/run_state.hpp"
#include "features/summary.hpp"

namespace gpumon {

class energy_feature::analyser {
public:
    static void finish(summary& run, const run_state& state);
};

// Where a GPU's energy is whole, its mean power is that energy over `seconds`. The mean of the
// power column would contradict it, since the column lags and can miss bursts.
void derive_mean_power(gpu_summary& gpu, double seconds);

}  // namespace gpumon
