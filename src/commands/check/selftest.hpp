// `gpu_monitor selftest`: runs known loads, and checks that the GPU's readings match them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

struct selftest_options {
    // The known loads to run without recording. If none is named, all are run and checked.
    std::vector<std::string> loads;
    micros duration = std::chrono::seconds{3};  // of each known load
    std::optional<std::string> gpu;
    bool json = false;
};

// Prints its result, and returns whether it passed. Throws if it cannot run.
bool selftest(const selftest_options& options);

}  // namespace gpumon
