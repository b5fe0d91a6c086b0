// A chart for each metric that has something to show.
#pragma once

#include "features/charts/chart_data.hpp"
#include "features/summary.hpp"

namespace gpumon {

std::string html_charts(const summary& job, const chart_data& data);

// The class that gives the n-th GPU's line its colour and dashes.
inline std::string line_style(std::size_t n) { return 'g' + std::to_string(n % 8); }

}  // namespace gpumon
