#include "base/os/capture.hpp"

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/os/clock.hpp"
#include "base/os/fd.hpp"

namespace gpumon {

std::optional<std::string> capture_output(const std::vector<std::string>& command,
                                          std::string_view input, micros timeout) {
    constexpr std::size_t max_bytes = std::size_t{64} << 20U;
    const micros deadline = monotonic_now() + timeout;
    const unique_fd file{static_cast<int>(syscall(SYS_memfd_create, "input", 1U))};  // MFD_CLOEXEC
    auto [ours, theirs] = socket_pair();
    if (!file || !write_all(file.get(), input) || lseek(file.get(), 0, SEEK_SET) != 0)
        return std::nullopt;

    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, file.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&streams, theirs.get(), STDOUT_FILENO);
    pid_t pid = 0;
    const int error = posix_spawn(&pid, words[0], &streams, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&streams);
    theirs.reset();
    if (error != 0) return std::nullopt;

    std::string output;
    ssize_t got = 1;
    for (std::array<char, 65536> block;
         got > 0 && output.size() < max_bytes && monotonic_now() < deadline;) {
        std::array fds{input_on(ours.get())};
        wait_for_input(fds, deadline - monotonic_now());
        if (fds[0].revents == 0) continue;
        got = read(ours.get(), block.data(), block.size());
        if (got > 0) output.append(block.data(), static_cast<std::size_t>(got));
    }
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, got == 0 ? 0 : WNOHANG);
    return got == 0 ? std::optional(output) : std::nullopt;
}

}  // namespace gpumon
