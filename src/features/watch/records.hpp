// The processes that the driver lists on a GPU.
#pragma once

#include "model/record.hpp"

namespace gpumon {

// A process that is on a GPU just now. `top` gets one at each reading, and shows them. A
// recording gets one for each of the job's processes, to choose whose stacks to sample.
struct gpu_user {
    static constexpr record_traits traits{};

    micros t{};
    std::size_t slot = 0;
    int pid = 0;
    double bytes = 0;  // NaN if the driver does not say

    static void fields(auto& self, auto visit) {
        visit("t", self.t);
        visit("gpu", self.slot);
        visit("pid", self.pid);
        visit("bytes", self.bytes);
    }
};

}  // namespace gpumon
