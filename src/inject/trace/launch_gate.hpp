// Keeps the job's launches apart from our turning CUPTI's tracing on and off.
//
// CUPTI 13.0 on an H200 often traced no more kernels, for the rest of the process, once it had been
// turned off while another thread was launching one.
#pragma once

#include <atomic>
#include <chrono>

namespace gpumon::trace {

class launch_gate {
public:
    // A launch can block for as long as the GPU's queue is full, and a kernel may be waiting for a
    // later one. So each side waits for the other only so long, and then goes ahead.
    launch_gate(std::chrono::milliseconds launch_timeout, std::chrono::milliseconds closing_timeout)
        : launch_timeout_(launch_timeout), closing_timeout_(closing_timeout) {}

    // The job's threads call these around each launch.
    void enter();
    void leave() { --launches_; }
    // Call this if some launches will never leave, because CUPTI's callbacks were off meanwhile.
    void forget_launches() { launches_ = 0; }

    // Holds new launches back, and returns once those under way have left.
    void close();
    void open() { is_closed_ = false; }

private:
    const std::chrono::milliseconds launch_timeout_;
    const std::chrono::milliseconds closing_timeout_;
    std::atomic<bool> is_closed_ = false;
    std::atomic<int> launches_ = 0;
};

}  // namespace gpumon::trace
