// Receiving signals as data, and ending or stopping by one.
#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "base/os/fd.hpp"

namespace gpumon {

// Blocks `signals` permanently, and reads them from a descriptor. No handler is ever installed, so
// the job inherits the dispositions with which we were started.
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
// Returns those of INT, TERM and HUP that are not ignored.
sigset_t interrupting_signals();

// Takes the default action of `signal` on this process. If that action is to stop, this returns
// when the process is continued.
void raise_with_default_action(int signal);
// Ends this process by `signal`, so that our parent sees what it would have seen of the job. We
// leave no core dump of our own.
[[noreturn]] void die_by(int signal);

}  // namespace gpumon
