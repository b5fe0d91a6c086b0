// Turns the pattern that -o gives into the path of this run's recording.
#pragma once

#include <sys/types.h>

#include "base/os/environment.hpp"

namespace gpumon {

// Extends `pattern` so that each rank, and each restart of a requeued job, gets a file of its own.
std::string pattern_for_launch(std::string pattern, const environment& variables);
// Replaces %h, %p, %r, %j, %s and %%. Throws if % is followed by anything else.
std::string expand_output_pattern(std::string_view pattern, const environment& variables,
                                  const std::string& host, pid_t pid);

}  // namespace gpumon
