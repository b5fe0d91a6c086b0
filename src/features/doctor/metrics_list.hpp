// The catalogue as `gpu_monitor metrics` prints it.
#pragma once

#include <string>
#include <vector>

#include "model/device.hpp"

namespace gpumon {

// `gpus` are this machine's, with the columns that they can fill.
std::string metrics_text(const std::vector<device>& gpus);
std::string metrics_json(const std::vector<device>& gpus);

}  // namespace gpumon
