// Records commands into a temporary folder and keeps what they print, for `compare` and `selftest`.
#pragma once

#include "base/os/private_folder.hpp"
#include "commands/record/record.hpp"
#include "job/captured_child.hpp"

namespace gpumon {

// Thrown after INT, TERM or HUP, once the command that was running has ended.
struct interruption {
    int signal;
};

// In `variables`, an empty value unsets that variable.
class scratch_recorder {
public:
    explicit scratch_recorder(bool shows_output);

    // Each call replaces the previous recording. Throws if the recorder refuses to start the
    // command.
    captured_output record(record_options options, const named<std::string>& variables);
    captured_output run_unrecorded(const std::string& shell_command,
                                   const named<std::string>& variables);
    // Runs a function of ours in a child, so that an interruption can end it. Its output is never
    // shown.
    captured_output run_interruptibly(const std::function<int()>& body);

    std::string table() const { return folder_.path_of("run.csv"); }
    const std::string& folder() const { return folder_.path(); }

private:
    captured_output capture(const named<std::string>& variables, const std::function<int()>& body);

    bool shows_output_;
    signal_inbox interrupts_;
    private_folder folder_;
};

}  // namespace gpumon
