#include "analysis/statistics/inference.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

#include "analysis/statistics/running_variance.hpp"

namespace gpumon {
namespace {

double t_factor(double freedom, double confidence) {
    using plain = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
    return quantile(boost::math::students_t_distribution<double, plain>(freedom),
                    (1 + confidence) / 2);
}

interval exponentiated(const interval& logs) {
    return {std::exp(logs.value), std::exp(logs.low), std::exp(logs.high)};
}

std::optional<running_variance> spread_of_logs(std::span<const double> values) {
    running_variance logs;
    for (const double value : values) {
        if (!(value > 0)) return std::nullopt;
        logs.add(std::log(value));
    }
    return logs.count() > 1 ? std::optional(logs) : std::nullopt;
}

}  // namespace

std::optional<interval> mean_interval(std::span<const double> values, double confidence) {
    running_variance all;
    for (const double value : values) all.add(value);
    if (!all.deviation()) return std::nullopt;
    const auto count = static_cast<double>(all.count());
    const double margin = t_factor(count - 1, confidence) * *all.deviation() / std::sqrt(count);
    return interval{all.mean(), all.mean() - margin, all.mean() + margin};
}

std::optional<interval> paired_ratio(const round_values& a, const round_values& b,
                                     double confidence) {
    std::vector<double> logs;
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
        if (!a[i] || !b[i]) continue;
        if (!(*a[i] > 0 && *b[i] > 0)) return std::nullopt;
        logs.push_back(std::log(*b[i]) - std::log(*a[i]));
    }
    const auto found = mean_interval(logs, confidence);
    return found ? std::optional(exponentiated(*found)) : std::nullopt;
}

std::optional<interval> paired_difference(const round_values& a, const round_values& b) {
    std::vector<double> differences;
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
        if (a[i] && b[i]) differences.push_back(*b[i] - *a[i]);
    }
    return mean_interval(differences);
}

std::optional<interval> unpaired_ratio(std::span<const double> a, std::span<const double> b) {
    const auto first = spread_of_logs(a);
    const auto second = spread_of_logs(b);
    if (!first || !second) return std::nullopt;
    double variance = 0;
    double spent = 0;
    for (const running_variance& each : {*first, *second}) {
        const double own = std::pow(*each.deviation(), 2) / static_cast<double>(each.count());
        variance += own;
        spent += own * own / static_cast<double>(each.count() - 1);
    }
    const double margin =
        spent > 0 ? t_factor(variance * variance / spent, 0.95) * std::sqrt(variance) : 0;
    const double middle = second->mean() - first->mean();
    return exponentiated({middle, middle - margin, middle + margin});
}

std::vector<double> present(const round_values& values) {
    std::vector<double> found;
    for (const auto& value : values) {
        if (value) found.push_back(*value);
    }
    return found;
}

std::optional<double> mean_if_any(const round_values& values) {
    running_variance all;
    for (const double value : present(values)) all.add(value);
    return all.count() > 0 ? std::optional(all.mean()) : std::nullopt;
}

double median_of(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return (values.at(values.size() / 2) + values.at((values.size() - 1) / 2)) / 2;
}

std::size_t count_outliers(const std::vector<double>& values) {
    constexpr double deviations_per_mad = 1.4826;
    if (values.size() < 5) return 0;
    const double median = median_of(values);
    std::vector<double> distances(values.size());
    std::transform(values.begin(), values.end(), distances.begin(),
                   [&](double value) { return std::abs(value - median); });
    const double bar = std::max(7 * deviations_per_mad * median_of(distances), 0.05 * median);
    return static_cast<std::size_t>(
        std::count_if(distances.begin(), distances.end(), [&](double each) { return each > bar; }));
}

}  // namespace gpumon
