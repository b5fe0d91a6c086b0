// What this machine has, for `gpu_monitor metrics` and the end of `--help`.
#pragma once

#include <string>

namespace gpumon {

std::string list_metrics(bool as_json);
std::string list_gpus();

}  // namespace gpumon
