// Finds a CUPTI for this process. We never link or ship our own, because two copies of CUPTI in one
// process interfere with each other.
#pragma once

#include "inject/trace/cupti_abi.hpp"

namespace gpumon::trace {

// Uses the CUPTI that the process has loaded, or else the first of `candidates` that the driver can
// run. The candidates are separated by ':'. Throws an error that gives the cause and the fix.
cupti::functions load_cupti(const char* candidates);

}  // namespace gpumon::trace
