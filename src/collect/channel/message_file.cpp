#include "collect/channel/message_file.hpp"

#include <fcntl.h>
#include <gpu_monitor/detail/channel_layout.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>

namespace gpumon {
namespace {

// Each collection reads at most this much, so that a writer that never stops cannot starve the
// recorder's other work.
constexpr off_t max_bytes_per_collection = 4 << 20;

}  // namespace

message_file::message_file(const std::string& path)
    : file_(open_file(path, O_RDWR | O_CREAT | O_EXCL, 0600)) {
    if (!file_) throw std::runtime_error(error_text(errno));
    watcher_ = unique_fd{inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    watch_ = inotify_add_watch(fd(), path.c_str(), IN_MODIFY);
    if (watch_ < 0) watcher_.reset();
}

void message_file::collect(marker_batch& found) {
    const off_t size = lseek(file_.get(), 0, SEEK_END);
    if (size < read_) read_ = 0;  // The file was truncated, as by > instead of >>.
    if (size <= read_) return;

    std::string fresh(static_cast<std::size_t>(std::min(size - read_, max_bytes_per_collection)),
                      '\0');
    fresh.resize(static_cast<std::size_t>(
        std::max<ssize_t>(pread(file_.get(), fresh.data(), fresh.size(), read_), 0)));
    if (const auto last = fresh.rfind('\n');
        size - read_ > max_bytes_per_collection && last + 1 > 1) {
        fresh.resize(last);
    }
    read_ += static_cast<off_t>(fresh.size());
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, read_ & ~off_t{0xFFFF});

    for (std::string_view rest = fresh; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (line.empty()) continue;
        raw_marker& made = found.markers.emplace_back();
        made.at = found.collected_at;
        made.text = line.substr(0, gpu_monitor_longest_text);
        if (line.size() > gpu_monitor_longest_text) label_as_cut(made.text);
    }
}

void message_file::stop_watching() { inotify_rm_watch(fd(), watch_); }

}  // namespace gpumon
