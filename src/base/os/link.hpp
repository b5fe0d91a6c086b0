// Whole, tagged packets between two of our processes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/os/fd.hpp"

namespace gpumon {

struct packet {
    char tag = 0;
    std::string body;
};

class packet_link {
public:
    packet_link() = default;
    explicit packet_link(unique_fd socket) : socket_(std::move(socket)) {}

    // The descriptor to poll for packets. It is negative once the other side has gone.
    int fd() const { return socket_.get(); }
    bool is_open() const { return static_cast<bool>(socket_); }
    void close() { socket_.reset(); }

    // Does nothing if the other side has gone.
    void send(char tag, std::string_view body = {});
    // The next packet if a whole one has arrived. Never blocks.
    std::optional<packet> receive();
    // Waits until the monotonic clock reaches `deadline`, or the other side has gone.
    std::optional<packet> receive_by(micros deadline);

private:
    std::optional<packet> take_buffered();

    unique_fd socket_;
    std::string received_;
};

}  // namespace gpumon
