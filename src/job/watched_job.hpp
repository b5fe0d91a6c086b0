// Waits for a process that we did not start, or just for a length of time. The process is never
// signalled.
#pragma once

#include "base/os/clock.hpp"
#include "base/os/procfs.hpp"
#include "job/signals.hpp"
#include "job/wait.hpp"

namespace gpumon {

class watched_job {
public:
    // From here on INT, TERM and HUP end the wait instead of this process, unless they are ignored.
    explicit watched_job(std::optional<process_stat> process);

    const instant& started() const { return started_; }

    run_end wait(std::optional<micros> duration, const side_channel& side);
    std::optional<int> interrupted_by() const { return interrupted_by_; }

private:
    bool has_ended() const;

    std::optional<process_stat> process_;
    signal_inbox inbox_;
    instant started_ = instant::now();
    std::optional<int> interrupted_by_;
};

}  // namespace gpumon
