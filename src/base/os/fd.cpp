#include "base/os/fd.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <filesystem>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/os/clock.hpp"

namespace gpumon {

unique_fd::unique_fd(int fd) : fd_(fd) {
    if (fd < 0 || fd > STDERR_FILENO) return;
    fd_ = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
}

unique_fd::~unique_fd() {
    const int saved = errno;
    if (fd_ >= 0) close(fd_);
    errno = saved;
}

unique_fd open_file(const std::string& path, int flags, unsigned mode) {
    return unique_fd{open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode)};
}

std::pair<unique_fd, unique_fd> socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot make a socket pair");
    }
    return {unique_fd{ends[0]}, unique_fd{ends[1]}};
}

bool write_all(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno == EAGAIN) {  // the job made a descriptor that we share non-blocking
            pollfd room{fd, POLLOUT, 0};
            poll(&room, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::optional<std::string> read_file(const std::string& path) {
    const unique_fd file = open_file(path, O_RDONLY);
    if (!file) return std::nullopt;
    std::string content;
    std::array<char, 4096> block;
    for (;;) {
        const ssize_t got = read(file.get(), block.data(), block.size());
        if (got == 0) return content;
        if (got < 0 && errno != EINTR) return std::nullopt;
        if (got > 0) content.append(block.data(), static_cast<std::size_t>(got));
    }
}

std::string_view read_from_start(const unique_fd& file, std::span<char> buffer) {
    const ssize_t got = pread(file.get(), buffer.data(), buffer.size(), 0);
    return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0))};
}

std::vector<std::string> names_in(const std::string& folder, std::string_view prefix) {
    std::vector<std::string> names;
    std::error_code error;
    // A range-for would throw when a folder of /proc vanishes while it is being listed.
    for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
         entry.increment(error)) {
        std::string name = entry->path().filename();
        if (name.starts_with(prefix)) names.push_back(std::move(name));
    }
    std::sort(names.begin(), names.end());
    return names;
}

void wait_for_input(std::span<pollfd> fds, std::optional<micros> timeout) {
    const timespec limit = timespec_of(std::max(timeout.value_or(micros{}), micros{}));
    ppoll(fds.data(), fds.size(), timeout ? &limit : nullptr, nullptr);
}

std::string error_text(int error) { return std::generic_category().message(error); }

}  // namespace gpumon
