// The sampler in a process of its own, since vendor libraries crash and hang.
#pragma once

#include "base/os/helper_process.hpp"
#include "commands/sampling/discovery.hpp"
#include "commands/sampling/protocol.hpp"

namespace gpumon {

class sampling_process {
public:
    // Rows reach the disk at most this long after they are taken. It is as long as the promise to
    // lose under a second allows, because a batch wakes two processes and costs as much as a row.
    static constexpr std::chrono::milliseconds batch_period{700};

    // Begins to discover GPUs at once.
    explicit sampling_process(const sampling_request& request);

    // Rows begin even if discovery is still going on.
    void start(const job_start& start);
    // It answers with tag::last_batch.
    void stop(micros linger);

    packet_link& link() { return process_.link(); }
    // Ends it, and says how it went: "was killed by SIGSEGV".
    std::string end();

private:
    helper_process process_;
};

// The GPUs that `gpus` names, as -g does, or else those that a job would see, with the metrics that
// each has; or the problem. Returns within `timeout`.
inventory survey_gpus(micros timeout, const std::optional<std::string>& gpus = "ALL");

}  // namespace gpumon
