#include "job/captured_child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/os/clock.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kept_bytes = std::size_t{4} << 20U;
constexpr micros kill_after = 3s;
constexpr micros exit_check_period = 20ms;

// A pipe and not a socket, which /dev/stdout could not open.
class tap {
public:
    tap(std::string& kept, int shown_on) : kept_(kept), shown_on_(shown_on) {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
        ours_ = unique_fd{ends[0]};
        theirs = unique_fd{ends[1]};
        fcntl(fd(), F_SETFL, O_NONBLOCK);
        fcntl(fd(), F_SETPIPE_SZ, 1 << 20);  // so that a talkative job seldom waits for us
    }

    int fd() const { return ours_.get(); }

    // At most what the pipe holds: something that the child left running may never stop.
    void drain() {
        std::array<char, 65536> block;
        for (int i = 0; i < 16 && ours_; ++i) {
            const ssize_t got = read(fd(), block.data(), block.size());
            if (got == 0) ours_.reset();
            if (got <= 0) break;
            const std::string_view fresh(block.data(), static_cast<std::size_t>(got));
            if (shown_on_ >= 0) write_all(shown_on_, fresh);
            kept_ += fresh;
        }
        if (kept_.size() > 2 * kept_bytes) kept_.erase(0, kept_.size() - kept_bytes);
    }

    unique_fd theirs;

private:
    std::string& kept_;
    int shown_on_;
    unique_fd ours_;
};

}  // namespace

captured_output run_captured(const std::function<int()>& body, signal_inbox& interrupts,
                             bool shows) {
    captured_output result;
    std::array taps{tap(result.out, shows ? STDOUT_FILENO : -1),
                    tap(result.err, shows ? STDERR_FILENO : -1)};
    std::signal(SIGCHLD, SIG_DFL);  // or there is no status to get
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a run");
    if (child == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
        dup2(taps[0].theirs.get(), STDOUT_FILENO);
        dup2(taps[1].theirs.get(), STDERR_FILENO);
        sigprocmask(SIG_SETMASK, &interrupts.mask_before(), nullptr);
        _exit(body());
    }
    setpgid(child, child);
    for (tap& each : taps) each.theirs.reset();
    std::optional<micros> kill_at;
    while (waitpid(child, &result.wait_status, WNOHANG) == 0) {
        std::array fds{input_on(taps[0].fd()), input_on(taps[1].fd()), input_on(interrupts.fd())};
        wait_for_input(fds, taps[0].fd() < 0 && taps[1].fd() < 0 ? 1ms : exit_check_period);
        for (tap& each : taps) each.drain();
        if (const auto signal = interrupts.next()) {
            result.interrupted_by = static_cast<int>(signal->ssi_signo);
            kill_at = monotonic_now() + (kill_at ? 0s : kill_after);
            kill(-child, *result.interrupted_by);
        }
        if (kill_at && monotonic_now() >= *kill_at) kill(-child, SIGKILL);
    }
    if (kill_at) kill(-child, SIGKILL);  // a shell's background jobs ignore INT
    for (tap& each : taps) each.drain();
    return result;
}

}  // namespace gpumon
