#include "features/summariser.hpp"

#include <gtest/gtest.h>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

class summariser_test : public testing::Test {
protected:
    static run_facts facts() {
        run_facts run;
        run.interval = 100ms;
        run.gpus.emplace_back().set_columns({metric::power});
        return run;
    }
    void add_row(micros t, std::optional<double> watts) {
        row sample{.t = t, .gpus = {{}}};
        sample.gpus[0].set(metric::power, watts);
        fold.add(sample);
    }
    void add_rows(micros from, micros to, std::optional<double> watts) {
        for (micros t = from; t < to; t += 100ms) add_row(t, watts);
    }
    energy_summary energy() const { return fold.result().gpus.at(0).energy; }

    summariser fold{facts()};
};

TEST_F(summariser_test, means_are_weighted_by_time) {
    add_rows(0ms, 500ms, 100);
    for (micros t = 500ms; t <= 900ms; t += 1ms) add_row(t, 300);
    EXPECT_NEAR(statistics_of(fold.result().gpus[0].metrics, metric::power)->mean, 200, 0.01);
}

TEST_F(summariser_test, the_last_row_holds_until_the_end) {
    fold.ends({.elapsed = 2s});
    add_rows(1ms, 2s, 150);
    EXPECT_NEAR(*energy().joules, 300, 1e-6);
    EXPECT_FALSE(energy().partial);
}

TEST_F(summariser_test, nothing_is_made_up_across_a_gap) {
    add_rows(0s, 1100ms, 100);
    add_rows(10s, 11100ms, 100);
    EXPECT_NEAR(*energy().joules, 200, 1e-6);
    EXPECT_TRUE(energy().partial);
}

TEST_F(summariser_test, nothing_is_made_up_across_empty_cells) {
    add_rows(0s, 1100ms, 100);
    add_rows(1100ms, 1600ms, std::nullopt);
    add_rows(1600ms, 2700ms, 100);
    EXPECT_NEAR(*energy().joules, 200, 1e-6);
    EXPECT_TRUE(energy().partial);
}

TEST_F(summariser_test, fine_samples_outside_the_run_are_not_counted) {
    fold.ends({.elapsed = 1s});
    for (micros t = -990ms; t < 2s; t += 20ms) {
        fold.add(power_sample{t, 0, t < -500ms || t > 1500ms ? 700.0 : 100.0});
    }
    EXPECT_NEAR(*energy().joules, 100, 1e-6);
}

TEST_F(summariser_test, rows_stand_in_only_where_fine_samples_lack) {
    fold.ends({.elapsed = 20s});
    for (micros t = 0s; t <= 20s; t += 20ms) {
        if (t < 10s) fold.add(power_sample{t, 0, 100});
        if (t % 100ms == 0s) add_row(t, 200);
    }
    EXPECT_NEAR(*energy().joules, 3000, 20);
    EXPECT_FALSE(energy().partial);
}

TEST_F(summariser_test, a_counter_that_goes_backwards_is_not_used) {
    fold.add(energy_reading{0s, 0, 9000});
    add_rows(0s, 2100ms, 100);
    fold.add(energy_reading{2s, 0, 5});
    EXPECT_NEAR(*energy().joules, 200, 1e-6);
    EXPECT_EQ(energy().counter_j, std::nullopt);
}

}  // namespace
}  // namespace gpumon
