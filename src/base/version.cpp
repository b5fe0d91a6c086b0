#include "base/version.hpp"

namespace gpumon {

const char* version() { return GPU_MONITOR_VERSION; }

}  // namespace gpumon
