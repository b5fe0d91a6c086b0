// --gpu-core: has the driver dump into the recording's folder, and reads what it left.
#pragma once

#include "collect/channel/injection.hpp"
#include "model/device.hpp"
#include "pipeline/record_types.hpp"
#include "recording/destination.hpp"

namespace gpumon {

injection plan_core_dumps(const destination& place, const environment& variables,
                          const std::vector<device>& gpus);

// An event for each of the first few. It takes under a second.
std::vector<event> read_core_dumps(const destination& place, const environment& variables,
                                   micros start_wall, micros end);

}  // namespace gpumon
