#include "job/witness.hpp"

#include <array>

#include "job/signals.hpp"

namespace gpumon {
namespace {

// To pkill, a witness must look like the job and not like us: `pkill gpu_monitor` has to miss it,
// and `pkill -f train.py` has to hit it.
constexpr const char* witness_name = "sigwitness";

void report_signals(packet_link& link, std::vector<std::string> job_command) {
    job_command.insert(job_command.begin(), witness_name);
    set_command_line(job_command);
    signal_inbox inbox(all_signals());
    while (link.is_open()) {
        std::array fds{input_on(link.fd()), input_on(inbox.fd())};
        wait_for_input(fds, std::nullopt);
        while (const auto info = inbox.next()) link.send(static_cast<char>(info->ssi_signo));
        link.receive();  // Receiving is what notices that the other end has closed.
    }
}

}  // namespace

witness::witness(const std::vector<std::string>& job_command, bool in_our_group)
    : process_({.name = witness_name, .own_process_group = !in_our_group},
               [&](packet_link& link) { report_signals(link, job_command); }) {}

std::vector<int> witness::take_signals() {
    std::vector<int> signals;
    while (const auto report = process_.link().receive()) signals.push_back(report->tag);
    return signals;
}

}  // namespace gpumon
