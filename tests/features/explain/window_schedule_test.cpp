// The schedule, against simulated jobs.
#include "features/explain/collector/window_schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "features/explain/collector/window_judge.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;
using window_outcome = window_result::outcome;

struct scheduled_job {
    window_schedule::settings settings{.start_wall = 1'700'000'000'123'456us};
    std::function<bool(micros)> works = [](micros) { return true; };
    std::function<window_outcome(const window_notice&)> finds = [](const window_notice&) {
        return window_outcome::steps;
    };
    std::size_t digest_bytes = 30'000;
    micros tick = 25ms;

    // As in the recorder, work is seen 0.2 s late, and a window's result comes 1.3 s after its end.
    std::vector<window_notice> run(micros length) const {
        window_schedule schedule(settings);
        std::vector<window_notice> windows;
        std::size_t judged = 0;
        for (micros now = 200ms; now < length; now += tick) {
            if (works(now - 200ms)) schedule.saw_work(now);
            if (judged < windows.size() && now >= windows[judged].end + 1300ms) {
                schedule.add_result(windows[judged], {finds(windows[judged]), digest_bytes});
                ++judged;
            }
            if (const auto next = schedule.next(now)) {
                EXPECT_GE(next->begin - now, 150ms);
                EXPECT_GE(next->begin - (windows.empty() ? -1s : windows.back().end), 500ms);
                windows.push_back(*next);
            }
        }
        return windows;
    }
};

std::vector<window_notice> windows_within(std::vector<window_notice> all, micros from, micros to) {
    std::erase_if(all, [&](const auto& each) { return each.begin < from || each.end > to; });
    return all;
}

double traced_share(const std::vector<window_notice>& windows, micros from, micros to) {
    micros traced{};
    for (const window_notice& each : windows_within(windows, from, to))
        traced += each.end - each.begin;
    return to_seconds(traced) / to_seconds(to - from);
}

TEST(window_schedule, opens_nothing_until_the_gpu_works_or_long_after_it_has_stopped) {
    scheduled_job job;
    job.works = [](micros t) { return t > 100s && t < 130s; };
    const auto windows = job.run(600s);
    ASSERT_FALSE(windows.empty());
    EXPECT_GT(windows.front().begin, 100s);
    EXPECT_LT(windows.back().begin, 139s);
}

TEST(window_schedule, traces_about_eight_percent_of_the_first_minute_at_any_phase) {
    for (micros phase{}; phase < 8s; phase += 130ms) {
        scheduled_job job;
        job.settings.start_wall += phase;
        EXPECT_NEAR(traced_share(job.run(60s), 0s, 60s), 0.075, 0.008) << phase.count();
    }
}

TEST(window_schedule, a_short_loop_gets_its_windows_after_a_start_up_that_used_the_gpu) {
    for (micros start = 40s; start < 41s; start += 70ms) {
        for (const bool has_pause : {false, true}) {
            scheduled_job job;
            job.works = [&](micros t) { return t > start || !has_pause || t < 30s; };
            job.finds = [&](const window_notice& window) {
                return window.begin > start ? window_outcome::steps
                       : has_pause          ? window_outcome::no_step
                                            : window_outcome::little_work;
            };
            EXPECT_GE(windows_within(job.run(50s), start, start + 2500ms).size(), 2U);
        }
    }
}

TEST(window_schedule, ranks_that_start_at_different_times_are_traced_together) {
    scheduled_job first;
    first.settings.has_other_ranks = true;
    scheduled_job second = first;
    constexpr micros later = 310ms;
    second.settings.start_wall += later;
    second.digest_bytes = 2'000'000;  // which thins its windows sooner
    const auto theirs = first.run(3601s);
    const auto ours = windows_within(second.run(3600s), 4s, 3600s);
    ASSERT_GT(ours.size(), 5U);
    for (const window_notice& window : ours)
        EXPECT_EQ(std::ranges::count(theirs, window.begin + later, &window_notice::begin), 1);
}

TEST(window_schedule, windows_grow_until_they_hold_a_long_step_and_keep_their_share) {
    scheduled_job job;
    job.finds = [](const window_notice& window) {
        return window.end - window.begin > 5s ? window_outcome::steps : window_outcome::no_step;
    };
    const auto windows = job.run(512s);
    EXPECT_EQ(windows.back().end - windows.back().begin, 7200ms);
    EXPECT_NEAR(traced_share(windows, 120s, 512s), 0.056, 0.02);
}

TEST(window_schedule, windows_grow_only_so_far_and_shrink_again) {
    scheduled_job job;
    job.finds = [](const window_notice& window) {
        return window.begin < 1000s ? window_outcome::no_step : window_outcome::many_steps;
    };
    const auto windows = job.run(6000s);
    const window_notice longest = windows_within(windows, 0s, 1000s).back();
    EXPECT_EQ(longest.end - longest.begin, 14400ms);
    EXPECT_EQ(windows.back().end - windows.back().begin, window_schedule::usual_length);
}

TEST(window_schedule, crowded_windows_are_short_until_the_work_changes) {
    scheduled_job job;
    job.finds = [](const window_notice& window) {
        if (window.begin < 100s) return window_outcome::crowded;
        return window.end - window.begin < 400ms ? window_outcome::no_step : window_outcome::steps;
    };
    const auto windows = job.run(200s);
    EXPECT_NEAR(traced_share(windows, 10s, 100s), 0.25 / 8, 0.003);
    EXPECT_EQ(windows.back().end - windows.back().begin, window_schedule::usual_length);
}

TEST(window_schedule, the_early_windows_have_counters_and_then_every_third_unless_crowded) {
    const auto counted = [](const scheduled_job& job) {
        std::string marks;
        for (const window_notice& each : job.run(60s)) marks += each.has_counters ? 'c' : '-';
        return marks;
    };
    scheduled_job job;
    EXPECT_EQ(counted(job), "cccc--c--c");
    job.finds = [](const window_notice&) { return window_outcome::crowded; };
    EXPECT_EQ(counted(job), "ccc-------");
}

TEST(window_schedule, a_month_stays_within_the_size_limits_and_has_windows_to_its_end) {
    constexpr micros month = 24h * 30;
    for (const std::size_t bytes : {std::size_t{30'000}, std::size_t{1'500'000}}) {
        scheduled_job job;
        job.digest_bytes = bytes;
        EXPECT_LT(job.run(60s).size() * bytes, 7'000'000U);  // regions may take 3 MB more
        // Every tick then comes 200 ms before a moment at which a window can begin.
        job.tick = 8s;
        job.settings.start_wall = 1'700'000'000s - 400ms;
        const auto windows = job.run(month);
        EXPECT_LT(windows.size() * bytes, 140'000'000U);  // and 60 MB more
        EXPECT_GT(windows.back().begin, month / 2);
    }
}

window_digest digest_with(std::int64_t steps, int op, std::int64_t count) {
    return {.duration = 400ms, .steps = steps, .ops = {op_total{op, count, 0.1}}};
}

TEST(window_judge, a_window_without_steps_is_too_short_only_if_the_gpu_had_work) {
    EXPECT_EQ(window_judge().judge({}, 0.01), window_outcome::little_work);
    EXPECT_EQ(window_judge().judge({}, 0.9), window_outcome::no_step);
    EXPECT_EQ(window_judge().judge({digest_with(0, 1, 500)}, 0.01), window_outcome::no_step);
}

TEST(window_judge, steps_of_other_kernels_than_the_last_windows_are_parts_of_a_longer_step) {
    window_judge judge;
    EXPECT_EQ(judge.judge({digest_with(5, 1, 500)}, 1), window_outcome::steps);
    EXPECT_EQ(judge.judge({digest_with(5, 2, 500)}, 1), window_outcome::no_step);
    EXPECT_EQ(judge.judge({digest_with(5, 2, 500)}, 1), window_outcome::steps);
    EXPECT_EQ(judge.judge({digest_with(50, 2, 500)}, 1), window_outcome::many_steps);
}

TEST(window_judge, a_window_is_crowded_only_with_both_tiny_steps_and_tiny_kernels) {
    window_judge judge;
    judge.judge({digest_with(5, 1, 500)}, 1);
    EXPECT_EQ(judge.judge({digest_with(50, 1, 300'000)}, 1), window_outcome::many_steps);
    EXPECT_EQ(judge.judge({digest_with(2000, 1, 6000)}, 1), window_outcome::many_steps);
    EXPECT_EQ(judge.judge({digest_with(2000, 1, 300'000)}, 1), window_outcome::crowded);
}

}  // namespace
}  // namespace gpumon
