// The interval join, interval sets and time slots, each against counting moment by moment.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bitset>
#include <map>

#include "analysis/interval_join.hpp"
#include "analysis/interval_set.hpp"
#include "analysis/time_slots.hpp"

namespace gpumon {
namespace {

constexpr long moments = 200;
using covered_moments = std::bitset<moments>;

long any_moment(long from = 0, long to = moments) {
    return *rc::gen::resize(100, rc::gen::inRange(from, to));
}

time_interval any_interval(covered_moments& covered) {
    const long begin = any_moment();
    const long end = std::min(begin + any_moment(1, 20), moments);
    for (long t = begin; t < end; ++t) covered.set(static_cast<std::size_t>(t));
    return {nanos{begin}, nanos{end}};
}

nanos count_between(const covered_moments& covered, long begin, long end) {
    nanos count{};
    for (long t = begin; t < end; ++t) count += nanos{covered[static_cast<std::size_t>(t)] ? 1 : 0};
    return count;
}

TEST(interval_join, each_window_gets_the_time_in_which_each_track_was_covered) {
    EXPECT_TRUE(rc::check([] {
        std::array<covered_moments, 3> covered;
        std::multimap<nanos, std::pair<interval_join::track, nanos>> by_begin;
        for (long left = any_moment(0, 30); left > 0; --left) {
            const auto track = static_cast<interval_join::track>(any_moment(0, 3));
            const time_interval made = any_interval(covered.at(track));
            by_begin.emplace(made.begin, std::pair(track, made.end));
        }
        interval_join join;
        for (const auto& [begin, rest] : by_begin) join.add(rest.first, begin, rest.second);

        std::size_t stretches = 0;
        for (long begin = 0, end = 0; begin < moments; begin = end) {
            end = any_moment(begin + 1, moments + 1);
            std::array<nanos, 3> overlaps{};
            join.advance(nanos{end}, [&](const auto& next) { stretches += next.is_start ? 1 : 0; });
            join.end_window(nanos{end},
                            [&](auto track, nanos overlap) { overlaps.at(track) = overlap; });
            for (std::size_t track = 0; track < covered.size(); ++track)
                RC_ASSERT(overlaps.at(track) == count_between(covered.at(track), begin, end));
        }
        std::size_t starts = 0;
        for (const covered_moments& each : covered) starts += (each & ~(each << 1U)).count();
        RC_ASSERT(stretches == starts);
    }));
}

TEST(interval_join, an_interval_that_comes_late_counts_from_its_tracks_last_boundary) {
    interval_join join;
    std::vector<long> boundaries;
    const auto note = [&](const auto& next) { boundaries.push_back(next.t.count()); };
    join.add(0, nanos{10}, nanos{20});
    join.advance(nanos{100}, note);
    join.add(0, nanos{15}, nanos{30});
    join.advance(nanos{100}, note);
    EXPECT_EQ(boundaries, (std::vector<long>{10, 20, 20, 30}));
}

TEST(interval_set, holds_just_the_moments_that_were_added_in_any_order) {
    EXPECT_TRUE(rc::check([] {
        covered_moments covered;
        interval_set set;
        for (long left = any_moment(0, 30); left > 0; --left) set.add(any_interval(covered));
        const long begin = any_moment();
        const time_interval asked{nanos{begin}, nanos{any_moment(begin + 1, moments + 1)}};
        const nanos expected = count_between(covered, begin, asked.end.count());
        RC_ASSERT(set.overlap_with(asked) == expected);
        RC_ASSERT(set.contains(asked) == (expected == asked.length()));
    }));
}

TEST(interval_set, joins_the_closest_intervals_to_stay_within_its_bound) {
    interval_set set(10);
    for (long i = 0; i < 100; ++i) set.add({micros{10 * i}, micros{10 * i + 1}});
    set.add({micros{9000}, micros{9001}});
    EXPECT_LE(set.intervals().size(), 10U);
    EXPECT_EQ(set.holes().back().end, micros{9000});
}

struct total_time {
    nanos total{};

    void merge(const total_time& other) { total += other.total; }
};

TEST(time_slots, widening_keeps_every_moment_in_the_slot_that_holds_it) {
    EXPECT_TRUE(rc::check([] {
        time_slots<total_time> slots(nanos{1}, 7);
        std::vector<time_interval> added;
        covered_moments unused;
        for (long left = any_moment(1, 30); left > 0; --left) {
            const time_interval next = added.emplace_back(any_interval(unused));
            slots.spread(next.begin, next.end,
                         [](total_time& into, nanos overlap) { into.total += overlap; });
        }
        RC_ASSERT(slots.slots().size() <= 7U);
        for (std::size_t i = 0; i < 7; ++i) {
            nanos expected{};
            for (const time_interval& each : added)
                expected += each.overlap_with({slots.start_of(i), slots.start_of(i + 1)});
            RC_ASSERT((i < slots.slots().size() ? slots.slots()[i].total : nanos{}) == expected);
        }
    }));
}

}  // namespace
}  // namespace gpumon
