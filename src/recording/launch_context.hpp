// What the environment says about the scheduler's job and the launcher's rank.
#pragma once

#include "base/os/environment.hpp"
#include "base/text/json.hpp"

namespace gpumon {

struct launch_context {
    std::optional<int> rank;
    int ranks = 1;
    std::optional<std::string> job_id;
    int step = 0;      // of a Slurm job
    int restarts = 0;  // how often Slurm has requeued the job
    // The variables that all ranks of this launch share, and that distinguish it from other
    // launches.
    named<std::string> shared_by_ranks;

    static launch_context of(const environment& variables);
    // A digest of `shared_by_ranks`, or nothing if there is only one rank.
    std::optional<std::string> id() const;
    // Whether the variable names a rank, the number of ranks, or the scheduler's job.
    static bool is_identifying(const std::string& variable);
};

}  // namespace gpumon
