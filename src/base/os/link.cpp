#include "base/os/link.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "base/os/clock.hpp"

namespace gpumon {
namespace {

using body_size = std::uint32_t;
constexpr std::size_t header_bytes = 1 + sizeof(body_size);

}  // namespace

void packet_link::send(char tag, std::string_view body) {
    const auto size = static_cast<body_size>(body.size());
    std::string frame(header_bytes, tag);
    std::memcpy(&frame[1], &size, sizeof size);
    frame += body;
    for (std::string_view rest = frame; !rest.empty();) {
        const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return;
        if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
    }
}

std::optional<packet> packet_link::take_buffered() {
    if (received_.size() < header_bytes) return std::nullopt;
    body_size size = 0;
    std::memcpy(&size, &received_[1], sizeof size);
    if (received_.size() < header_bytes + size) return std::nullopt;
    packet whole{received_[0], received_.substr(header_bytes, size)};
    received_.erase(0, header_bytes + size);
    return whole;
}

std::optional<packet> packet_link::receive() {
    for (;;) {
        if (auto whole = take_buffered()) return whole;
        if (!socket_) return std::nullopt;
        std::array<char, 16384> block;
        const ssize_t got = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
        if (got > 0) {
            received_.append(block.data(), static_cast<std::size_t>(got));
        } else if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
            return std::nullopt;
        } else {
            close();
        }
    }
}

std::optional<packet> packet_link::receive_by(micros deadline) {
    for (;;) {
        if (auto whole = receive()) return whole;
        const micros left = deadline - monotonic_now();
        if (!socket_ || left <= micros{}) return std::nullopt;
        std::array fds{input_on(fd())};
        wait_for_input(fds, left);
    }
}

}  // namespace gpumon
