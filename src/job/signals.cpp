#include "job/signals.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <system_error>

namespace gpumon {

signal_inbox::signal_inbox(const sigset_t& signals)
    : fd_(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) {
    if (!fd_) throw std::system_error(errno, std::generic_category(), "cannot make a signalfd");
    sigprocmask(SIG_BLOCK, &signals, &mask_before_);
}

std::optional<signalfd_siginfo> signal_inbox::next() {
    signalfd_siginfo info{};
    if (read(fd(), &info, sizeof info) != sizeof info) return std::nullopt;
    return info;
}

sigset_t all_signals() {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
}

sigset_t interrupting_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction action {};
        sigaction(signal, nullptr, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);
    }
    return signals;
}

void raise_with_default_action(int signal) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    std::signal(signal, SIG_DFL);
    kill(getpid(), signal);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    sigprocmask(SIG_BLOCK, &only, nullptr);
}

void die_by(int signal) {
    prctl(PR_SET_DUMPABLE, 0);
    raise_with_default_action(signal);
    _exit(128 + signal);  // The signal has no effect if we are process 1 of a container.
}

}  // namespace gpumon
