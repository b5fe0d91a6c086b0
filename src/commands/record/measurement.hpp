// A run that a program makes of itself, on a thread of ours instead of in helper processes.
#pragma once

#include <memory>

#include "features/energy/power_profile.hpp"
#include "features/summary.hpp"

namespace gpumon {

struct measurement_options {
    micros interval = std::chrono::milliseconds{100};
    metric_choice choice;
    std::optional<std::string> gpus;  // as -g has them, or "current"
    std::optional<std::string> output;
    bool keeps_profile = false;
};

struct measured {
    summary totals;
    std::vector<power_profile::sample> profile;
};

struct no_gpu_error : std::runtime_error {
    using runtime_error::runtime_error;
};

// A guest: it installs no signal handler, and its threads take no signals. One that is still
// running when the program exits is stopped then, so that its recording is whole.
class measurement {
public:
    // Time 0 is when this returns.
    explicit measurement(const measurement_options& options);
    measurement(const measurement&) = delete;
    measurement& operator=(const measurement&) = delete;
    ~measurement();

    // Once only. Throws if there is no result within 2 s, and in a forked child.
    measured stop();

private:
    class worker;
    std::shared_ptr<worker> worker_;
};

}  // namespace gpumon
