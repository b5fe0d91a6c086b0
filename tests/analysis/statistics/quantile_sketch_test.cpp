#include "analysis/statistics/quantile_sketch.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace gpumon {
namespace {

quantile_sketch sketch_of(const std::vector<double>& values) {
    quantile_sketch sketch;
    for (const double value : values) sketch.add(value);
    return sketch;
}

TEST(quantile_sketch, has_no_quantile_without_values) {
    EXPECT_EQ(quantile_sketch().quantile(0.5), std::nullopt);
}

TEST(quantile_sketch, is_exact_for_few_values) {
    EXPECT_EQ(sketch_of({0.3}).quantile(0.99), 0.3);
    EXPECT_EQ(sketch_of({9, 0, 0.123}).quantile(0.5), 0.123);
    EXPECT_EQ(sketch_of({4, 1, 2, 3}).quantile(0.5), 2.5);
    EXPECT_DOUBLE_EQ(*sketch_of({1, 1, 101}).quantile(0.99), 99);
}

TEST(quantile_sketch, is_within_a_percent_however_the_values_are_split_and_merged) {
    for (unsigned seed = 0; seed < 12; ++seed) {
        std::mt19937 random(seed);
        std::lognormal_distribution<double> duration(-6, 0.01 * std::pow(1.8, seed));
        std::vector<double> values(300 + random() % 5000);
        std::vector<quantile_sketch> parts(1 + seed * 3);
        for (double& value : values) {
            value = random() % 20 == 0 ? 0 : duration(random);
            parts[random() % parts.size()].add(value);
        }
        quantile_sketch all;
        for (const quantile_sketch& part : parts) all.merge(part);
        ASSERT_EQ(all.count(), std::ssize(values));

        std::ranges::sort(values);
        for (std::size_t i = 0; i < values.size(); i += 7) {
            const double share = static_cast<double>(i) / static_cast<double>(values.size() - 1);
            ASSERT_NEAR(*all.quantile(share), values[i], values[i] / 100 + 1e-15) << seed;
        }
    }
}

TEST(quantile_sketch, counts_the_values_above_a_bound) {
    quantile_sketch sketch;
    for (const double value : {1.0, 2.0, 9.0, 9.0}) sketch.add(value);
    EXPECT_EQ(sketch.count_above(2), 2);
    EXPECT_EQ(sketch.count_above(9), 0);
}

}  // namespace
}  // namespace gpumon
