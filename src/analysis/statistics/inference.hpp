// Ratios with their intervals. Boost.Math gives the distributions, in inference.cpp alone.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace gpumon {

// An estimate and its 95% interval.
struct interval {
    double value = 0;
    double low = 0;
    double high = 0;

    bool excludes(double point) const { return low > point || high < point; }
};

// Student's interval for the mean. It needs at least two values.
std::optional<interval> mean_interval(std::span<const double> values, double confidence = 0.95);

// One value for each round, absent where it failed or had none.
using round_values = std::vector<std::optional<double>>;

// The ratio of `b` to `a`, from the rounds that have both. Taking each round's ratio cancels what
// drifts, and its logarithm is symmetric however skewed the noise. Nothing if a value is not above
// zero.
std::optional<interval> paired_ratio(const round_values& a, const round_values& b,
                                     double confidence = 0.95);
std::optional<interval> paired_difference(const round_values& a, const round_values& b);
// Welch's interval, on the logarithms, for runs that were not interleaved.
std::optional<interval> unpaired_ratio(std::span<const double> a, std::span<const double> b);

std::vector<double> present(const round_values& values);
std::optional<double> mean_if_any(const round_values& values);
double median_of(std::vector<double> values);
// How many lie far from the rest: by seven robust deviations, and by 5%.
std::size_t count_outliers(const std::vector<double>& values);

}  // namespace gpumon
