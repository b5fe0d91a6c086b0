// A chart for each metric that has something to show.
#pragma once

#include "features/charts/chart_data.hpp"

namespace gpumon {

std::string html_charts(const summary& run, const chart_data& shape);

// One chart, with a line for each of `names`, from the slots of `shape` in order. Its text is ours.
std::string html_chart(metric id, const char* title, std::string_view caption,
                       const chart_data& shape, const std::vector<std::string>& names,
                       micros elapsed);

}  // namespace gpumon
