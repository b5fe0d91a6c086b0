// Where a wrapped job's messages and regions arrive.
#pragma once

#include <array>
#include <memory>

#include "base/os/environment.hpp"
#include "base/os/private_folder.hpp"
#include "base/text/json.hpp"
#include "collect/channel/message_file.hpp"
#include "collect/channel/rings.hpp"

namespace gpumon {

// A job that says little never wakes us: its notes wait for the next look, and carry their times.
class mailbox {
public:
    // In the first of /dev/shm, TMPDIR and /tmp that has room. Throws if none has.
    static std::unique_ptr<mailbox> open(const environment& variables);
    mailbox(const std::string& parent, std::uint32_t lane_count);

    // The job finds it by these.
    named<std::string> variables() const;

    // What else is put there is removed with it.
    const std::string& folder() const { return folder_.path(); }

    // Look when either has input, or after `timeout`.
    std::array<int, 2> fds() const { return {bell_.get(), messages_.fd()}; }
    std::optional<micros> timeout() const;
    marker_batch collect();
    marker_batch collect_last();

private:
    private_folder folder_;
    message_file messages_;
    unique_fd bell_;
    ring_memory rings_;
    bool is_busy_ = false;
};

}  // namespace gpumon
