// Implements --gpu-core: asks the driver to dump core into the recording's folder, and reads the
// dumps afterwards.
#pragma once

#include "collect/channel/injection.hpp"
#include "model/device.hpp"
#include "pipeline/record_types.hpp"
#include "recording/destination.hpp"

namespace gpumon {

injection plan_core_dumps(const destination& output, const environment& variables,
                          const std::vector<device>& gpus);

// Returns an event for each of the first few dumps, in under a second.
std::vector<event> read_core_dumps(const destination& output, const environment& variables,
                                   micros start_wall, micros end);

}  // namespace gpumon
