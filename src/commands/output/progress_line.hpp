// One line on stderr that says how far a long task is.
#pragma once

#include <string>

#include "base/os/clock.hpp"

namespace gpumon {

// The line shows only on a terminal and after a short delay, and is wiped at the end.
class progress_line {
public:
    progress_line();
    progress_line(const progress_line&) = delete;
    progress_line& operator=(const progress_line&) = delete;
    ~progress_line() { wipe(); }

    bool is_due() const { return is_terminal_ && monotonic_now() >= due_; }
    void show(const std::string& text);
    void wipe();

private:
    bool is_terminal_;
    bool is_shown_ = false;
    micros due_;
};

}  // namespace gpumon
