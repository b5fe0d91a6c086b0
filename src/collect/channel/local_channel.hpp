// The channel of a process that measures itself. Each of its measurements gets a copy of every
// marker.
#pragma once

#include "collect/channel/raw_marker.hpp"

namespace gpumon {

// While a listener exists, the messages and regions of this process and its forks come to it, as
// well as to any monitor outside. Any thread may use it.
class local_listener {
public:
    local_listener();
    local_listener(const local_listener&) = delete;
    local_listener& operator=(const local_listener&) = delete;
    ~local_listener();

    // Returns the markers sent since the last call. Nothing wakes the caller when the channel
    // fills, so call this often.
    marker_batch collect();

private:
    struct hub;
    hub& hub_;
    marker_batch waiting_;
};

}  // namespace gpumon
