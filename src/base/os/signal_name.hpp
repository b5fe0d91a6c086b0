// What a signal is called.
#pragma once

#include <string>

namespace gpumon {

// "SIGSEGV", or "signal 40".
std::string signal_name(int signal);

}  // namespace gpumon
