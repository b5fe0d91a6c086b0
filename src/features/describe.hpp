// Composes a job's report from every feature's sections.
#pragma once

#include "features/summary.hpp"
#include "report/document.hpp"

namespace gpumon {

document describe(const summary& job, length size, bool can_show_sparklines = false);

}  // namespace gpumon
