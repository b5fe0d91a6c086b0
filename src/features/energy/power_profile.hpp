// The first GPU's readings over a whole run, with power that integrates to its energy.
#pragma once

#include "features/energy/power_curve.hpp"
#include "pipeline/record_types.hpp"

namespace gpumon {

// Unlike the summary, a profile grows with the run. It is for callers that ask for every sample.
class power_profile {
public:
    struct sample {
        micros t;
        std::optional<double> temperature_c;
        std::optional<double> memory_bytes;
        std::optional<double> power_w;
    };

    explicit power_profile(micros interval) : interval_(interval) {}

    void add(const power_sample& watts);
    void add(const row& taken);

    // Returns the samples from time 0 to `end`. Each power is the mean from half way to the
    // previous sample to half way to the next, which makes the trapezoid rule exact.
    std::vector<sample> finish(micros end) &&;

private:
    micros interval_;
    power_curve curve_;
    std::vector<sample> samples_;
};

}  // namespace gpumon
