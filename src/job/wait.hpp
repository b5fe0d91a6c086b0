// What the two ways of waiting for a job have in common.
#pragma once

#include <functional>

#include "model/run.hpp"

namespace gpumon {

// A descriptor to serve while waiting for the job, such as the one that brings the recorder's
// warnings.
struct side_channel {
    std::function<int()> fd;  // negative when there is nothing left to read
    std::function<void()> read;
};

}  // namespace gpumon
