#include "commands/compare/scratch_recorder.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace gpumon {
namespace {

// A scratch recording can be small, because its totals stay exact at the size limit.
constexpr std::uint64_t max_scratch_bytes = std::uint64_t{32} << 20U;

std::string scratch_parent() {
    const std::string chosen = environment::current().get("TMPDIR").value_or("");
    const bool is_usable = chosen.starts_with('/') && chosen.find('%') == std::string::npos &&
                           access(chosen.c_str(), W_OK) == 0;
    return is_usable ? chosen : "/tmp";
}

}  // namespace

scratch_recorder::scratch_recorder(bool shows_output)
    : shows_output_(shows_output), interrupts_(interrupting_signals()), folder_(scratch_parent()) {}

captured_output scratch_recorder::capture(const named<std::string>& variables,
                                          const std::function<int()>& body) {
    if (const auto signal = interrupts_.next())
        throw interruption{static_cast<int>(signal->ssi_signo)};
    captured_output output = run_captured(
        [&] {
            for (const auto& [name, value] : variables)
                value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
            return body();
        },
        interrupts_, shows_output_);
    if (output.interrupted_by) throw interruption{*output.interrupted_by};
    return output;
}

captured_output scratch_recorder::run_interruptibly(const std::function<int()>& body) {
    captured_output output = run_captured(body, interrupts_, false);
    if (output.interrupted_by) throw interruption{*output.interrupted_by};
    return output;
}

captured_output scratch_recorder::run_unrecorded(const std::string& shell_command,
                                                 const named<std::string>& variables) {
    return capture(variables, [&] {
        return execl("/bin/sh", "sh", "-c", shell_command.c_str(), nullptr), 127;
    });
}

captured_output scratch_recorder::record(record_options options,
                                         const named<std::string>& variables) {
    options.output = table();
    options.max_bytes = max_scratch_bytes;
    options.keeps_output_name = options.waits_for_gpus = true;
    unlink(options.output.c_str());  // a stale table must not pass for this run's
    const std::string refusal_path = folder_.path_of("refusal");
    captured_output output = capture(variables, [&] {
        try {
            return gpumon::record(options);
        } catch (const std::exception& error) {
            write_all(open_file(refusal_path, O_WRONLY | O_CREAT).get(), error.what());
            return 125;
        }
    });
    if (const auto refusal = read_file(refusal_path)) throw std::runtime_error(*refusal);
    return output;
}

}  // namespace gpumon
