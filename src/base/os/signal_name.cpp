#include "base/os/signal_name.hpp"

#include <array>

namespace gpumon {

std::string signal_name(int signal) {
    constexpr std::array names = {
        "",     "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
        "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
        "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};
    const auto number = static_cast<std::size_t>(signal);
    if (number == 0 || number >= names.size()) return "signal " + std::to_string(signal);
    return std::string("SIG") + names.at(number);
}

}  // namespace gpumon
