#include "inject/trace/launch_table.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <thread>

namespace gpumon::trace {
namespace {

TEST(launch_table, keeps_every_bit_of_the_time_and_the_thread) {
    const auto table = std::make_unique<launch_table>();
    table->put(UINT32_MAX, {0xFEDC'BA98'7654'3210, 0x89AB'CDEF});
    EXPECT_EQ(table->find(UINT32_MAX).time_ns, 0xFEDC'BA98'7654'3210);
    EXPECT_EQ(table->find(UINT32_MAX).thread, 0x89AB'CDEF);
}

TEST(launch_table, never_mixes_two_launches_that_race_for_one_slot) {
    const auto table = std::make_unique<launch_table>();
    const auto writer = [&](std::uint32_t correlation, launch_origin origin) {
        return std::jthread([&table, correlation, origin](const std::stop_token& stop) {
            while (!stop.stop_requested()) table->put(correlation, origin);
        });
    };
    const std::jthread ours = writer(7, {111, 1});
    const std::jthread rival = writer(7 + launch_table::capacity, {222, 2});
    for (int found = 0, forgotten = 0; found < 100'000 || forgotten < 100'000;) {
        const launch_origin origin = table->find(7);
        ASSERT_EQ(origin.time_ns, origin.thread == 0 ? 0 : 111);
        ASSERT_LE(origin.thread, 1);
        ++(origin.thread == 0 ? forgotten : found);
    }
}

}  // namespace
}  // namespace gpumon::trace
