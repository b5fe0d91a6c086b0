// `gpu_monitor compare`: is B better than A, by how much, and why.
#pragma once

#include "commands/compare/trial_runner.hpp"
#include "features/compare/comparison.hpp"
#include "features/compare/schedule.hpp"

namespace gpumon {

struct export_target {
    std::string path;
    std::string (*render)(const comparison&);
};

struct compare_options {
    matrix span;
    trial_options runs;
    stopping_rule rule;
    int warmups = 0;
    std::optional<std::uint32_t> seed;
    bool traces = false;
    bool ignores_failure = false;
    std::optional<std::string> baseline;
    std::optional<double> tolerance;  // as a ratio
    std::vector<export_target> exports;
};

// Runs the comparison, and prints and exports its results. Returns our exit status; after an
// interruption, the process dies by that signal instead.
int compare(const compare_options& options);

}  // namespace gpumon
