// The report as one page that needs no network.
#pragma once

#include "features/charts/chart_data.hpp"

namespace gpumon {

std::string html_page(const summary& run, const chart_data& shape);

// What every page has, with the markup `upper` after the findings and `lower` at the end.
std::string html_page_around(const summary& run, const std::string& upper,
                             const std::string& lower);

}  // namespace gpumon
