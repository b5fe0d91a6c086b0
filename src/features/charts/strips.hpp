// The strips above the charts, and the marks that they share with the charts: phases, regions, the
// trace, messages, throttling and holes in the rows.
#pragma once

#include "features/charts/chart_data.hpp"
#include "features/summary.hpp"

namespace gpumon {

std::string html_strips(const summary& job, const chart_data& data);

// The ranks of a merged job also get strips that show the load of each GPU, or of each group of
// them.
inline bool has_load_strips(const summary& job) { return job.is_merged() && job.gpus.size() > 1; }
std::string html_load_strips(const summary& job);

// One strip. Both arguments are markup.
std::string html_strip(const std::string& side, const std::string& content);

}  // namespace gpumon
