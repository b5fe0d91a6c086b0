// The GPUs' readings under dcgm-exporter's names, units and labels.
#pragma once

#include "features/watch/recent_past.hpp"

namespace gpumon {

metric_set exported_metrics();
std::string prometheus_text(const std::vector<gpu_state>& gpus, const std::string& host);

}  // namespace gpumon
