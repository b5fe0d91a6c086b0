// `gpu_monitor top`: what the GPUs are doing now.
#pragma once

#include "commands/watch/machine_watch.hpp"

namespace gpumon {

// On a terminal it runs until q or a signal, and returns nothing. Otherwise it returns one frame.
std::string top(const watch_options& options);

}  // namespace gpumon
