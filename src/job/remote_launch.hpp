// Recognises commands whose work does not run among their own descendants.
#pragma once

#include "base/os/environment.hpp"

namespace gpumon {

// Whether the command starts its processes through a daemon, or on other nodes.
bool spreads_over_nodes(const std::vector<std::string>& command, const environment& variables);

}  // namespace gpumon
