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
    // As it was when the process started. Empty if we may not read it.
    static environment of_process(pid_t pid);

    std::optional<std::string> get(const std::string& name) const;
};

std::string host_name();
// The path of the program that this process runs. Empty without /proc.
std::string own_program();

}  // namespace gpumon
