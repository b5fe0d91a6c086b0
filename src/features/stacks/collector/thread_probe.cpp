#include "features/stacks/collector/thread_probe.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/procfs.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

// A thread that copies to or from the page cache is running, and only its count of bytes shows it.
// Such copies reach 1 to 5 GB/s, so at this rate they take a good part of the thread's time.
constexpr double busy_io_bytes_per_s = 300e6;
// Over a longer time, the count says little about what the thread is doing now.
constexpr std::chrono::milliseconds max_io_window{250};

// The state in a thread's `stat`, or X if the thread has ended.
char state_letter(const unique_fd& stat) {
    std::array<char, 128> buffer;
    const std::string_view text = read_from_start(stat, buffer);
    const auto end_of_name = text.rfind(") ");
    return end_of_name != std::string_view::npos && end_of_name + 2 < text.size()
               ? text[end_of_name + 2]
               : 'X';
}

double io_field(std::string_view text, std::string_view name) {
    const auto at = text.find(name);
    if (at == std::string_view::npos) return 0;
    text.remove_prefix(at + name.size());
    return static_cast<double>(
        parse_number<std::uint64_t>(text.substr(0, text.find('\n'))).value_or(0));
}

}  // namespace

thread_state state_in_syscall(std::string_view syscall_text, const interpreter_hints& hints,
                              const std::function<bool(int)>& is_file) {
    // The call's number and its arguments, or "running", or -1 outside any call.
    const auto words = split(trim(syscall_text), ' ');
    if (words[0] == "running") return thread_state::running;
    if (words.size() < 7) return thread_state::waiting;
    const std::uint64_t first = parse_hex(words[1]).value_or(0);
    switch (parse_number<long>(words[0]).value_or(-1)) {
        case SYS_nanosleep:
        case SYS_clock_nanosleep: return thread_state::sleeping;
#ifdef SYS_select
        case SYS_select:
#endif
        case SYS_pselect6:  // with no descriptors, this is time.sleep before Python 3.11
            return first == 0 ? thread_state::sleeping : thread_state::waiting;
        case SYS_futex:
            return hints.contended_gil && hints.contended_gil->contains(first)
                       ? thread_state::waiting_for_gil
                       : thread_state::waiting;
        case SYS_read:
        case SYS_readv:
        case SYS_pread64:
        case SYS_preadv:
            return is_file(static_cast<int>(first)) ? thread_state::reading : thread_state::waiting;
        case SYS_write:
        case SYS_writev:
        case SYS_pwrite64:
        case SYS_pwritev:
            return is_file(static_cast<int>(first)) ? thread_state::writing : thread_state::waiting;
        case SYS_fsync:
        case SYS_fdatasync:
        case SYS_msync:
        case SYS_sync:
        case SYS_syncfs: return thread_state::writing;
        default: return thread_state::waiting;
    }
}

thread_probe::thread_probe(pid_t pid, pid_t thread)
    : pid_(pid),
      thread_(thread),
      folder_(formatted("/proc/{}/task/{}", pid, thread)),
      stat_(open_file(folder_ + "/stat", O_RDONLY)),
      wchan_(open_file(folder_ + "/wchan", O_RDONLY)),
      io_(open_file(folder_ + "/io", O_RDONLY)),
      syscall_(open_file(folder_ + "/syscall", O_RDONLY)) {}

std::optional<thread_state> thread_probe::state(job_access& access, const interpreter_hints& hints,
                                                micros now) {
    if (thread_ == 0) return thread_state::unknown;
    // `syscall` is the cheapest of the files, but Yama would refuse it to us and log that.
    std::array<char, 256> buffer;
    const std::string_view call = access.scope() == 0 ? read_from_start(syscall_, buffer) : "";
    const char letter = call.starts_with("running") ? 'R' : state_letter(stat_);
    if (std::string_view("TtZX").find(letter) != std::string_view::npos) return std::nullopt;
    if (hints.is_collecting_garbage) return thread_state::collecting_garbage;
    if (letter == 'R') return running_state(now);
    last_io_.reset();
    return blocked_state(access, hints, call);
}

thread_state thread_probe::blocked_state(job_access& access, const interpreter_hints& hints,
                                         std::string_view known_call) const {
    if (parse_number<long>(known_call.substr(0, known_call.find(' '))) == SYS_futex)
        return state_in_syscall(known_call, hints, {});
    // The name of the kernel function in which the thread sleeps settles the usual cases, and
    // needs no help from the opener.
    std::array<char, 128> buffer;
    const std::string_view function = read_from_start(wchan_, buffer);
    const auto has = [&](std::string_view part) {
        return function.find(part) != std::string_view::npos;
    };
    if (has("nanosleep")) return thread_state::sleeping;
    if ((has("futex") && !hints.contended_gil) || has("pipe_") || function == "do_wait")
        return thread_state::waiting;
    const auto call = access.read_syscall(pid_, thread_);
    if (!call) return thread_state::waiting;
    return state_in_syscall(*call, hints, [&](int fd) {
        struct stat file {};
        return stat(formatted("{}/fd/{}", folder_, fd).c_str(), &file) == 0 &&
               S_ISREG(file.st_mode);
    });
}

thread_state thread_probe::running_state(micros now) {
    std::array<char, 256> buffer;
    const std::string_view text = read_from_start(io_, buffer);
    // rchar and wchar count pipes and sockets too, whereas these two count only files. Reading
    // a file that is already in the page cache therefore shows as running.
    const io_totals totals{now, io_field(text, "read_bytes: "), io_field(text, "\nwrite_bytes: ")};
    const auto before = std::exchange(last_io_, totals);
    if (!before || now <= before->at || now - before->at > max_io_window)
        return thread_state::running;
    const double busy_bytes = busy_io_bytes_per_s * to_seconds(now - before->at);
    if (totals.written_bytes - before->written_bytes > busy_bytes) return thread_state::writing;
    if (totals.read_bytes - before->read_bytes > busy_bytes) return thread_state::reading;
    return thread_state::running;
}

}  // namespace gpumon
