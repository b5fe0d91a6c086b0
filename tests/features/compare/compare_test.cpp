#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "features/compare/matrix.hpp"
#include "features/compare/schedule.hpp"

namespace gpumon {
namespace {

using testing::ElementsAre;

struct simulated_machine {
    const char* name;
    double noise;
    bool is_skewed = false;
    double drift = 0;  // for each run
};

// The share of comparisons, each stopped by the default rule, that show a difference.
double share_called_different(const simulated_machine& machine, double ratio, int trials) {
    std::mt19937_64 random(1);
    std::normal_distribution<double> normal;
    const stopping_rule rule;
    int different = 0;
    for (int trial = 0; trial < trials; ++trial) {
        round_order order(2, random());
        std::vector<round_values> times(2);
        int runs = 0;
        do {
            for (const std::size_t cell : order.next()) {
                const double noise = machine.is_skewed ? std::exp(normal(random)) : normal(random);
                times[cell].emplace_back((cell == 0 ? 1 : ratio) * (1 + machine.drift * runs++) *
                                         (1 + machine.noise * noise));
            }
        } while (rule.check(runs / 2, runs, times) == stopping_rule::reason::none);
        different += paired_ratio(times[0], times[1])->excludes(1) ? 1 : 0;
    }
    return static_cast<double>(different) / trials;
}

TEST(compare, a_command_is_seldom_called_different_from_itself) {
    for (const simulated_machine& machine : {simulated_machine{"quiet", 0.003},
                                             {"noisy", 0.01},
                                             {"very noisy", 0.05},
                                             {"skewed", 0.01, true},
                                             {"heating", 0.01, false, 0.003},
                                             {"all", 0.005, true, 0.003}}) {
        const double share = share_called_different(machine, 1, 2000);
        RecordProperty(std::string("share of false alarms, ") + machine.name,
                       std::to_string(share));
        EXPECT_LE(share, 0.065) << machine.name;
    }
}

TEST(compare, two_percent_under_one_percent_of_noise_is_found) {
    const double share = share_called_different({"noisy", 0.01}, 1.02, 2000);
    RecordProperty("share of 2% differences missed", std::to_string(1 - share));
    EXPECT_GE(share, 0.9);
}

TEST(compare, the_interval_is_students) {
    const auto found = mean_interval(std::vector<double>{1, 2, 3, 4, 5});
    EXPECT_NEAR(found->high - 3, 2.776445 * std::sqrt(0.5), 1e-5);
    EXPECT_FALSE(mean_interval(std::vector<double>{1}));
    EXPECT_FALSE(paired_ratio({1, 0}, {1, 1}));
}

TEST(compare, each_pair_of_rounds_gives_every_cell_the_same_mean_place) {
    round_order order(5, 7);
    for (int pair = 0; pair < 10; ++pair) {
        std::vector<std::size_t> sums(5);
        for (int round = 0; round < 2; ++round) {
            std::size_t place = 0;
            for (const std::size_t cell : order.next()) sums[cell] += place++;
        }
        EXPECT_THAT(sums, testing::Each(4));
    }
}

std::vector<std::string> fails_when(
    const std::function<bool(const std::vector<std::size_t>&)>& fails) {
    const matrix span{
        {"test"}, {{"A", {"0", "1"}, true}, {"B", {"", "x"}, true}, {"C", {"1", "2", "3"}, true}}};
    const std::vector<matrix_cell> cells = cells_of(span);
    std::vector<std::optional<bool>> outcomes;
    outcomes.reserve(cells.size());
    for (const matrix_cell& each : cells) outcomes.emplace_back(fails(each.place));
    return separating_settings(span, cells, outcomes);
}

TEST(compare, only_the_settings_that_matter_are_named) {
    EXPECT_THAT(fails_when([](const auto& at) { return at[1] == 1; }), ElementsAre("A=1"));
    EXPECT_THAT(fails_when([](const auto& at) { return at[1] == 1 && at[2] == 0; }),
                ElementsAre("A=1 and B unset"));
    EXPECT_THAT(fails_when([](const auto& at) { return at[1] == 0 || at[3] == 2; }),
                testing::UnorderedElementsAre("A=0", "C=3"));
    EXPECT_THAT(fails_when([](const auto&) { return true; }), ElementsAre());
}

}  // namespace
}  // namespace gpumon
