// Starts the job exactly as a shell would have.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/os/fd.hpp"
#include "base/text/json.hpp"

namespace gpumon {

struct launch_error : std::runtime_error {
    launch_error(const std::string& what, int status) : runtime_error(what), exit_status(status) {}
    int exit_status;  // 126 or 127, as in the shell
};

// The signal settings with which we were started. We have changed our own since, and the job must
// inherit the originals.
struct inherited_state {
    sigset_t signal_mask;
    bool ignores_sigchld;
};

// A forked child that waits for `release` before it becomes the job.
class held_child {
public:
    held_child(const std::vector<std::string>& command, const named<std::string>& extra_variables,
               const inherited_state& state);

    pid_t pid() const { return pid_; }
    // Returns once the command is running. Throws launch_error if it cannot be run.
    void release();

private:
    std::string program_;
    pid_t pid_ = -1;
    unique_fd gate_;
};

}  // namespace gpumon
