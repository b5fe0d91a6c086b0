// Runs the sampler in a process of its own, because vendor libraries crash and hang.
#pragma once

#include "base/os/helper_process.hpp"
#include "commands/sampling/discovery.hpp"
#include "commands/sampling/protocol.hpp"

namespace gpumon {

class sampling_process {
public:
    // Rows reach the disk at most this long after they are taken. A batch wakes two processes and
    // costs as much as a row, so the period is as long as it can be while a kill still loses less
    // than a second.
    static constexpr std::chrono::milliseconds batch_period{700};

    // Begins to discover GPUs at once.
    explicit sampling_process(const sampling_request& request);

    // Rows begin even if discovery is still going on.
    void start(const job_start& start);
    // The process answers with tag::last_batch.
    void stop(micros linger);

    packet_link& link() { return process_.link(); }
    // Ends the process, and describes how it ended, as in "was killed by SIGSEGV".
    std::string end();

private:
    helper_process process_;
};

// Lists the GPUs that `gpus` names in the syntax of -g, or else those that a job would see, each
// with its metrics. If there are none, the inventory says why. Returns within `timeout`.
inventory survey_gpus(micros timeout, const std::optional<std::string>& gpus = "ALL");

}  // namespace gpumon
