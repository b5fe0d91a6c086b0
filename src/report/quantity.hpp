// Amounts as people read them.
#pragma once

#include <string>

#include "model/metric.hpp"

namespace gpumon {

// An amount in a table, with its error or standard deviation if it has one.
struct quantity {
    std::optional<double> value;
    gpumon::unit unit;
    std::optional<double> error = {};

    // "82.9%", "4.20 ms", "215 ± 4 J", or "-" if there is no value.
    std::string text() const;
};

// "82.9%", "3.99 TB/s", "55 C".
std::string quantity_text(metric id, double value);
// 0.829 as "82.9%".
std::string percent_text(double ratio);
// "215 ± 4 J", both in one unit. The error is rounded up, and never shown as zero unless it is.
std::string plus_minus_text(double value, double error, std::string_view unit);
// "1 rank", "2 ranks".
std::string count_text(std::size_t count, std::string_view thing);

}  // namespace gpumon
