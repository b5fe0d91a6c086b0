// What the environment says about the scheduler's job and the launcher's rank.
#pragma once

#include "base/os/environment.hpp"
#include "base/text/json.hpp"

namespace gpumon {

struct launch_context {
    std::optional<int> rank;
    int ranks = 1;
    std::optional<std::string> job_id;
    named<std::string> shared_by_ranks;  // variables that tell this launch's processes from others

    static launch_context of(const environment& variables);
    // A digest of those, if there are several ranks.
    std::optional<std::string> id() const;
};

// The few variables that a recording keeps. Recordings get shared, and environments hold secrets.
named<std::string> recorded_variables(const environment& variables);

// Whether the command starts its processes through a daemon, or on other nodes.
bool spreads_over_nodes(const std::vector<std::string>& command, const environment& variables);

// Adds what keeps ranks, and the tries of a requeued job, from writing one file.
std::string pattern_for_launch(std::string pattern, const environment& variables);
// Replaces %h, %p, %r, %j, %s and %%. Throws on any other.
std::string expand_output_pattern(std::string_view pattern, const environment& variables,
                                  const std::string& host, pid_t pid);

}  // namespace gpumon
