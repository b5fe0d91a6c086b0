// Descriptors that close themselves, and whole reads and writes on them.
#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

class unique_fd {
public:
    unique_fd() = default;
    // A descriptor below 3 is moved up: where the user closed stdout, nothing of ours may take
    // its number and receive what is printed.
    explicit unique_fd(int fd);
    unique_fd(unique_fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    unique_fd& operator=(unique_fd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~unique_fd();

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    void reset() { *this = unique_fd{}; }

private:
    int fd_ = -1;
};

// Always close-on-exec. Empty on failure, with errno set.
unique_fd open_file(const std::string& path, int flags, unsigned mode = 0666);
// Both ends of a close-on-exec stream socket.
std::pair<unique_fd, unique_fd> socket_pair();

// False on failure, with errno set; some of the bytes may have been written.
bool write_all(int fd, std::string_view bytes);
std::optional<std::string> read_file(const std::string& path);
// Reads a small file of /proc afresh. The result lies in `buffer`, and is empty on failure.
std::string_view read_from_start(const unique_fd& file, std::span<char> buffer);

// The sorted names in `folder` that begin with `prefix`. A folder that cannot be read has none.
std::vector<std::string> names_in(const std::string& folder, std::string_view prefix);

// Waits for input on any of `fds`, skipping negative ones. No `timeout` means for ever.
void wait_for_input(std::span<pollfd> fds, std::optional<micros> timeout);
inline pollfd input_on(int fd) { return {fd, POLLIN, 0}; }

// The system's words for an errno value.
std::string error_text(int error);

}  // namespace gpumon
