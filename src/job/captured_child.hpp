// Runs a child process to its end, and keeps what it prints.
#pragma once

#include <functional>

#include "job/signals.hpp"

namespace gpumon {

struct captured_output {
    int wait_status = 0;
    // The signal that interrupted us, and made us end the child.
    std::optional<int> interrupted_by;
    std::string out;  // `out` and `err` keep only their last few megabytes.
    std::string err;
};

// Runs `body` in a fork, in a process group of its own and with no input. The result of `body` is
// the child's exit status. A signal in `interrupts` ends the whole group. With `shows_output`, the
// child's output is also passed on to ours.
captured_output run_captured(const std::function<int()>& body, signal_inbox& interrupts,
                             bool shows_output);

}  // namespace gpumon
