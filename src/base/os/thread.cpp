#include "base/os/thread.hpp"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>
#include <system_error>

#include "base/os/clock.hpp"
#include "base/os/process_limit.hpp"

namespace gpumon {

std::thread start_quiet_thread(std::function<void()> body) {
    sigset_t everything;
    sigset_t before;
    sigfillset(&everything);
    pthread_sigmask(SIG_SETMASK, &everything, &before);
    const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
        &before, [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
    try {
        return std::thread(std::move(body));
    } catch (const std::system_error& error) {
        throw_start_error("cannot start a thread", error.code().value());
    }
}

std::thread start_thread_or_run(const std::function<void()>& body) {
    try {
        return start_quiet_thread(body);
    } catch (const std::system_error&) {
        body();
        return {};
    }
}

void wakeup_flag::notify() {
    is_raised_ = 1;
    syscall(SYS_futex, &is_raised_, FUTEX_WAKE_PRIVATE, 1);
}

void wakeup_flag::wait(micros timeout) {
    const timespec left = timespec_of(timeout);
    syscall(SYS_futex, &is_raised_, FUTEX_WAIT_PRIVATE, 0, &left);
    is_raised_ = 0;
}

wakeup_fd::wakeup_fd() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!event_) throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
}

void wakeup_fd::notify() const { eventfd_write(fd(), 1); }

bool wakeup_fd::wait(micros timeout) const {
    std::array fds{input_on(fd())};
    wait_for_input(fds, timeout);
    eventfd_t count = 0;
    return fds[0].revents != 0 && eventfd_read(fd(), &count) == 0;
}

}  // namespace gpumon
