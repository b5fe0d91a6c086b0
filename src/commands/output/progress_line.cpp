#include "commands/output/progress_line.hpp"

#include <unistd.h>

#include "base/os/fd.hpp"
#include "base/text/escape.hpp"

namespace gpumon {

using namespace std::chrono_literals;

progress_line::progress_line()
    : is_terminal_(isatty(STDERR_FILENO) == 1), due_(monotonic_now() + 200ms) {}

void progress_line::show(const std::string& text) {
    if (!is_terminal_) return;
    write_all(STDERR_FILENO, '\r' + for_terminal(text) + "\x1b[K");
    is_shown_ = true;
    due_ = monotonic_now() + 100ms;
}

void progress_line::wipe() {
    if (std::exchange(is_shown_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace gpumon
