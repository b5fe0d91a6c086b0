// Puts one behaviour into words, with its evidence and what to try.
#pragma once

#include "analysis/findings/finding.hpp"
#include "features/limits/behaviour.hpp"

namespace gpumon {

// One behaviour of one or more like GPUs.
struct observation {
    behaviour is;
    const device& gpu;  // the first
    std::vector<int> indices;
    double share;    // of each one's time
    double seconds;  // summed over them
    readings means;  // in that time
    bool is_of_whole_run;
    bool has_busier_peer;  // another GPU kept far more of its SMs at work
};

constexpr const char* undecided_id = "undecided";

const char* finding_id(behaviour is);
// For an undecided one, only the text counts.
finding explain(const observation& seen);

}  // namespace gpumon
