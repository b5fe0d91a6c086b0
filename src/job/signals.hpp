// Receiving signals as data, and ending or stopping by one.
#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "base/os/fd.hpp"

namespace gpumon {

// Blocks `signals`, for good, and reads them from a descriptor. No handler is ever installed, so
// what the job inherits stays as we found it.
class signal_inbox {
public:
    explicit signal_inbox(const sigset_t& signals);

    int fd() const { return fd_.get(); }
    std::optional<signalfd_siginfo> next();
    const sigset_t& mask_before() const { return mask_before_; }

private:
    sigset_t mask_before_{};
    unique_fd fd_;
};

sigset_t all_signals();
// INT, TERM and HUP, unless they are ignored.
sigset_t interrupting_signals();

// Takes the default action of `signal` on this process. Returns if that is to stop, once continued.
void suffer(int signal);
// So that our parent sees what it would have seen of the job. We leave no core of our own.
[[noreturn]] void die_by(int signal);

}  // namespace gpumon
