// The strip above the charts, and the marks that it shares with them: phases, regions, messages,
// throttling and gaps.
#pragma once

#include "features/charts/chart_data.hpp"

namespace gpumon {

std::string html_lanes(const summary& run, const chart_data& shape);

// One lane, and the box around them all with the time axis. Their arguments are markup.
std::string html_lane(const std::string& side, const std::string& content);
std::string html_lane_box(const std::string& legend, const std::string& lanes,
                          const std::string& marks);

}  // namespace gpumon
