#include "collect/channel/mailbox.hpp"

#include <fcntl.h>
#include <gpu_monitor/detail/channel_layout.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr const char* rings_name = "channel";
constexpr const char* bell_name = "bell";
constexpr const char* messages_name = "messages";

// Ringing the bell costs the job three system calls, so a busy job is polled instead.
constexpr std::size_t busy_notes = 200;
constexpr micros busy_period = 10ms;
constexpr micros unwatched_period = 50ms;

unique_fd make_bell(const std::string& path) {
    mkfifo(path.c_str(), 0600);
    unique_fd bell = open_file(path, O_RDWR | O_NONBLOCK);
    if (!bell) throw std::runtime_error(error_text(errno));
    return bell;
}

unique_fd make_file(const std::string& path) {
    unique_fd file = open_file(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (!file) throw std::runtime_error(error_text(errno));
    return file;
}

}  // namespace

std::unique_ptr<mailbox> mailbox::open(const environment& variables) {
    std::string problem;
    for (const std::uint32_t lanes : {ring_memory::usual_lanes, ring_memory::usual_lanes / 16}) {
        for (const std::string& parent :
             {std::string("/dev/shm"), variables.get("TMPDIR").value_or(""), std::string("/tmp")}) {
            try {
                if (parent.starts_with('/')) return std::make_unique<mailbox>(parent, lanes);
            } catch (const std::runtime_error& error) {
                problem = error.what();
            }
        }
    }
    throw user_error(
        "messages and regions are not recorded: /dev/shm, TMPDIR and /tmp all fail ({})", problem);
}

mailbox::mailbox(const std::string& parent, std::uint32_t lane_count)
    : folder_(parent),
      messages_(folder_.path_of(messages_name)),
      bell_(make_bell(folder_.path_of(bell_name))),
      rings_(make_file(folder_.path_of(rings_name)), lane_count, folder_.path_of(bell_name)) {
    rings_.want_bell();
}

named<std::string> mailbox::variables() const {
    return {
        {GPU_MONITOR_CHANNEL_VARIABLE, folder_.path_of(rings_name)},
        {"GLI_MESSGAE_FILE_PATH", folder_.path_of(messages_name)}};  // so the original spells it
}

std::optional<micros> mailbox::timeout() const {
    if (is_busy_) return busy_period;
    return messages_.fd() < 0 ? std::optional(unwatched_period) : std::nullopt;
}

marker_batch mailbox::collect() {
    std::array<char, 4096> wake_ups;
    for (const int fd : fds()) {
        [[maybe_unused]] const ssize_t ignored = read(fd, wake_ups.data(), wake_ups.size());
    }
    marker_batch found = rings_.collect();
    is_busy_ = found.notes.size() >= busy_notes;
    if (!is_busy_) rings_.want_bell();
    rings_.free_abandoned_lanes();
    messages_.collect(found);
    return found;
}

marker_batch mailbox::collect_last() {
    messages_.stop_watching();
    return collect();
}

}  // namespace gpumon
