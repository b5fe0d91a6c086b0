#include "collect/providers/nvml/engine_activity.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace gpumon::nvml {
namespace {

using namespace std::chrono_literals;

struct card_state {
    double sm_active;
    double util;
    double engine;
};

struct followed_card {
    int costly_calls = 0;
    micros longest_silence{};
    micros time_wrong{};
};

// Reads a card every 110 ms for a minute.
followed_card follow(const std::function<card_state(micros)>& state_at) {
    engine_activity engine;
    followed_card result;
    double shown = NAN;
    micros shown_at{};
    for (micros t{}; t < 60s; t += 110ms) {
        const card_state now = state_at(t);
        const auto value = engine.update({t, now.sm_active, now.util}, [&] {
            ++result.costly_calls;
            return now.engine;
        });
        if (value) {
            result.longest_silence = std::max(result.longest_silence, t - shown_at);
            shown = *value;
            shown_at = t;
        }
        if (shown != now.engine) result.time_wrong += 110ms;
    }
    return result;
}

TEST(engine_activity, a_steady_load_is_worked_out_every_five_seconds_and_given_every_second) {
    const auto card = follow([](micros) { return card_state{0.6, 0.99, 0.98}; });
    EXPECT_LE(card.costly_calls, 14);
    EXPECT_GE(card.costly_calls, 12);
    EXPECT_LE(card.longest_silence, 1s);
    EXPECT_EQ(card.time_wrong, 0s);
}

TEST(engine_activity, follows_a_large_change_of_sm_activity_at_once) {
    const auto card = follow([](micros t) {
        return t / 1300ms % 2 == 0 ? card_state{0.6, 1, 0.9} : card_state{0.3, 1, 0.45};
    });
    EXPECT_EQ(card.time_wrong, 0s);
}

TEST(engine_activity, follows_within_a_second_a_change_that_either_cheap_reading_barely_shows) {
    for (const card_state later : {card_state{0.6, 0.96, 0.8}, card_state{0.56, 1, 0.8}}) {
        const auto card = follow([&](micros t) {
            return t < 20'500ms ? card_state{0.6, 1, 0.9} : later;
        });
        EXPECT_LE(card.time_wrong, 1s);
    }
}

TEST(engine_activity, is_worked_out_every_second_without_utilisation_or_while_it_fails) {
    for (const card_state state : {card_state{0.6, NAN, 0.9}, card_state{0.6, 1, NAN}})
        EXPECT_NEAR(follow([&](micros) { return state; }).costly_calls, 61, 1);
}

}  // namespace
}  // namespace gpumon::nvml
