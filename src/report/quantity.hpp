// A metric's value as people read it.
#pragma once

#include <string>

#include "model/metric.hpp"

namespace gpumon {

// "82.9%", "3.99 TB/s", "55 C".
std::string quantity_text(metric id, double value);
// 0.829 as "82.9%".
std::string percent_text(double ratio);
// "215 ± 4 J", both in one unit. The doubt is rounded up, and never shown as zero unless it is.
std::string plus_minus_text(double value, double doubt, std::string_view unit);

}  // namespace gpumon
