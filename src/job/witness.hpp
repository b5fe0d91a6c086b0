// A process that only reports the signals that it receives. See signal_matcher.hpp for why.
#pragma once

#include "base/os/helper_process.hpp"

namespace gpumon {

class witness {
public:
    witness(const std::vector<std::string>& job_command, bool in_our_group);

    pid_t pid() const { return process_.pid(); }
    int fd() { return process_.link().fd(); }
    std::vector<int> take_signals();

private:
    helper_process process_;
};

}  // namespace gpumon
