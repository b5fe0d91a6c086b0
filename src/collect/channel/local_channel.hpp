// The channel of a process that measures itself: its own notes, copied to each measurement.
#pragma once

#include "collect/channel/raw_marker.hpp"

namespace gpumon {

// While one exists, messages and regions of this process and its forks come here as well as to any
// monitor outside. Safe to use from any thread.
class local_listener {
public:
    local_listener();
    local_listener(const local_listener&) = delete;
    local_listener& operator=(const local_listener&) = delete;
    ~local_listener();

    // What has been said since the last call. There is no bell, so call it often.
    marker_batch collect();

private:
    struct hub;
    hub& hub_;
    marker_batch waiting_;
};

}  // namespace gpumon
