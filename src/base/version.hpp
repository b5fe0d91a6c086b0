// The release's number, which the build supplies.
#pragma once

namespace gpumon {

const char* version();

}  // namespace gpumon
