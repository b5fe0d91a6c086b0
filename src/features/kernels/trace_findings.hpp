// The findings that only a trace can give.
#pragma once

#include "analysis/findings/finding.hpp"
#include "features/kernels/feature.hpp"

namespace gpumon {

void add_trace_findings(summary& run);

}  // namespace gpumon
