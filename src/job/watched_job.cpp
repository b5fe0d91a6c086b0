#include "job/watched_job.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// The process is polled this often on kernels before 5.3, which cannot wake us when it ends.
constexpr micros watch_period = 100ms;
// pidfd_open has this number on every architecture, and old headers lack its name.
constexpr long pidfd_open_call = 434;

}  // namespace

watched_job::watched_job(std::optional<process_stat> process)
    : process_(std::move(process)), inbox_(interrupting_signals()) {}

bool watched_job::has_ended() const {
    if (!process_) return false;
    const auto now = procfs{}.stat(process_->pid);
    return !now || now->has_ended() || now->start_ticks != process_->start_ticks;
}

run_end watched_job::wait(std::optional<micros> duration, const side_channel& side) {
    const unique_fd pidfd{process_ ? static_cast<int>(syscall(pidfd_open_call, process_->pid, 0))
                                   : -1};
    for (;;) {
        const micros elapsed = monotonic_now() - started_.monotonic;
        if (const auto info = inbox_.next()) interrupted_by_ = static_cast<int>(info->ssi_signo);
        if (interrupted_by_ || has_ended() || (duration && elapsed >= *duration)) {
            return {.elapsed = elapsed};
        }
        micros pause = process_ && !pidfd ? watch_period : 1h;
        if (duration) pause = std::min(pause, *duration - elapsed);
        std::array fds{input_on(side.fd()), input_on(inbox_.fd()), input_on(pidfd.get())};
        wait_for_input(fds, pause);
        if (fds[0].revents != 0) side.read();
    }
}

}  // namespace gpumon
