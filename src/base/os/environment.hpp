// A set of environment variables: our own, or another process's.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

namespace gpumon {

struct environment {
    std::map<std::string, std::string> variables;

    static environment current();
    // The variables with which the process started. Empty if we may not read them.
    static environment of_process(pid_t pid);

    std::optional<std::string> get(const std::string& name) const;
};

std::string host_name();
// The path of the program that this process runs. Empty without /proc.
std::string own_program();

}  // namespace gpumon
