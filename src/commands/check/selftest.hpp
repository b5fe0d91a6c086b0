// `gpu_monitor selftest`: known loads, and whether the readings of them are right.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

struct selftest_options {
    std::vector<std::string> loads;  // to run unwatched; with none, all are run and checked
    micros duration = std::chrono::seconds{3};  // of each
    std::optional<std::string> gpu;
    bool json = false;
};

// Prints its result, and returns whether it passed. Throws if it cannot run.
bool selftest(const selftest_options& options);

}  // namespace gpumon
