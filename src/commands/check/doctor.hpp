// `gpu_monitor doctor`: what this machine can measure, and how to get the rest.
#pragma once

#include "features/doctor/diagnosis.hpp"

namespace gpumon {

// Each vendor library is tried in a process of its own, so this returns even if they crash or hang.
checkup examine_machine();

}  // namespace gpumon
