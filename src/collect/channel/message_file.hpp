// The original tool's way of sending messages: appending a newline and the text to a file.
#pragma once

#include "base/os/fd.hpp"
#include "collect/channel/raw_marker.hpp"

namespace gpumon {

class message_file {
public:
    // Creates it, or throws.
    explicit message_file(const std::string& path);

    // Has input when the file has grown. Negative where the user has no inotify instance left.
    int fd() const { return watcher_.get(); }
    // Adds what is new, stamped now.
    void collect(marker_batch& found);
    // Closing a watcher takes some 15 ms, unless this was called a while before.
    void stop_watching();

private:
    unique_fd file_;
    unique_fd watcher_;
    int watch_ = -1;
    off_t read_ = 0;
};

}  // namespace gpumon
