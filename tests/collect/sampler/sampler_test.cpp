#include <gtest/gtest.h>

#include "collect/sampler/cadence.hpp"
#include "collect/sampler/latest_readings.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

TEST(cadence, neither_drifts_nor_overflows_in_a_day) {
    cadence when(100ms, 0ms);
    for (int run = 0; run < 864'000; ++run) when.ran(when.due() + 7ms, when.due() + 9ms, {}, false);
    EXPECT_EQ(when.due(), 24h);
}

TEST(cadence, skips_missed_turns_and_keeps_the_least_gap) {
    cadence when(110ms, 110ms);
    when.ran(1000ms, 1050ms, {}, false);
    EXPECT_EQ(when.due(), 1160ms);
}

TEST(cadence, backs_off_while_failing_and_returns_to_its_period) {
    cadence when(100ms, 0ms);
    int tries = 0;
    for (; when.due() < 10min; ++tries) when.ran(when.due(), when.due(), {}, true);
    EXPECT_LT(tries, 120);
    const micros recovered = when.due();
    when.ran(recovered, recovered, {}, false);
    EXPECT_EQ(when.due(), recovered + 100ms);
}

class latest_readings_test : public testing::Test {
protected:
    static instant at(micros t) { return {t, t + 1000s, t}; }
    void post(micros t, std::optional<double> celsius) {
        answer found;
        found.reset(at(t), false);
        if (celsius) found.put(metric::temp, *celsius);
        if (!celsius) found.failed = failure{failure_kind::error, "broken"};
        latest.post(*sensor, found);
    }
    std::optional<double> row_at(micros t) {
        latest.take_row(at(t));
        return latest.drain(t).all<row>().at(0).gpu(0, metric::temp);
    }
    std::vector<std::string> kinds() {
        std::vector<std::string> found;
        const batch drained = latest.drain({});
        for (const event& reported : drained.all<event>()) found.push_back(reported.kind);
        return found;
    }

    latest_readings latest{0s, 100ms};
    std::shared_ptr<task> sensor = make_task({.name = "t", .metrics = {metric::temp}}, 0, 0);
};

TEST_F(latest_readings_test, a_reading_stands_for_twice_its_period) {
    post(0ms, 50);
    EXPECT_EQ(row_at(199ms), 50);
    EXPECT_EQ(row_at(200ms), std::nullopt);
}

TEST_F(latest_readings_test, a_mean_from_before_the_job_counts_only_if_the_gpu_was_idle) {
    const auto util_after = [&](std::size_t slot, micros t, double util) {
        answer found;
        found.reset(at(t), false);
        found.put(metric::util, util);
        found.reaches_back = 400ms;
        latest.post(*make_task({.name = "u", .metrics = {metric::util}}, slot, 0), found);
        latest.take_row(at(t));
        return latest.drain(t).all<row>().at(0).gpu(slot, metric::util);
    };
    EXPECT_EQ(util_after(0, 0ms, 0.22), std::nullopt);
    EXPECT_EQ(util_after(1, 0ms, 0), 0);
    EXPECT_EQ(util_after(0, 300ms, 0.27), std::nullopt);
    EXPECT_EQ(util_after(1, 300ms, 0.27), 0.27);
    EXPECT_EQ(util_after(0, 400ms, 0.5), 0.5);
}

TEST_F(latest_readings_test, a_false_value_is_never_clamped_and_ends_the_last_reading) {
    post(0ms, 50);
    post(10ms, 151);
    EXPECT_EQ(row_at(20ms), std::nullopt);
}

TEST_F(latest_readings_test, a_fault_is_told_once_and_so_is_its_end) {
    for (int i = 0; i < 9; ++i) post(i * 100ms, std::nullopt);
    post(1s, 50);
    post(2s, 50);
    EXPECT_EQ(kinds(), (std::vector<std::string>{"query_failed", "recovered"}));
}

TEST_F(latest_readings_test, a_fault_that_comes_and_goes_for_ever_is_told_a_few_times) {
    for (int i = 0; i < 9999; ++i) post(i * 1ms, i % 2 == 0 ? std::optional(50.0) : std::nullopt);
    EXPECT_LT(kinds().size(), 11U);
}

TEST_F(latest_readings_test, a_suspend_is_a_gap_and_a_wall_clock_step_is_not) {
    latest.take_row(at(0ms));
    latest.take_row({100ms, 100ms + 1000s + 1h, 100ms + 1h});
    EXPECT_EQ(kinds(), std::vector<std::string>{"gap"});
    latest.take_row({200ms, 200ms + 1000s, 200ms + 1h});
    EXPECT_EQ(kinds(), std::vector<std::string>{"clock_step"});
}

TEST_F(latest_readings_test, missed_rows_are_a_gap) {
    latest.take_row(at(0ms));
    latest.take_row(at(2s));
    EXPECT_EQ(kinds(), std::vector<std::string>{"gap"});
}

}  // namespace
}  // namespace gpumon
