// CPU and memory of the job's process tree.
#pragma once

#include "collect/providers/provider.hpp"

namespace gpumon {

query host_query(const source_settings& settings);

}  // namespace gpumon
