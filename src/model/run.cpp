#include "model/run.hpp"

#include "base/os/signal_name.hpp"
#include "base/text/format.hpp"

namespace gpumon {

std::string run_outcome::outcome_text() const {
    if (timed_out) return "timed out";
    if (signal) return "killed by " + signal_name(*signal);
    if (exit_code) return formatted("exit status {}", *exit_code);
    return complete == false ? "incomplete: still running, or its monitor was killed" : "";
}

}  // namespace gpumon
