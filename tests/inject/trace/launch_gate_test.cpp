#include "inject/trace/launch_gate.hpp"

#include <gtest/gtest.h>

#include <array>
#include <thread>

namespace gpumon::trace {
namespace {

using namespace std::chrono_literals;

TEST(launch_gate, no_launch_is_under_way_while_it_is_closed) {
    launch_gate gate(1h, 1h);
    std::atomic<int> under_way = 0;
    std::atomic<int> done = 0;
    const auto launch_on = [&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            gate.enter();
            ++under_way;
            std::this_thread::sleep_for(1ms);
            --under_way;
            gate.leave();
            ++done;
        }
    };
    const std::array threads = {std::jthread(launch_on), std::jthread(launch_on)};
    for (int turn = 0; turn < 20; ++turn) {
        for (const int before = done; done == before;) std::this_thread::yield();
        gate.close();
        EXPECT_EQ(under_way, 0);
        gate.open();
    }
}

TEST(launch_gate, each_side_goes_ahead_once_it_has_waited_for_its_timeout) {
    launch_gate gate(2ms, 3ms);
    const auto began = std::chrono::steady_clock::now();
    gate.enter();
    gate.close();
    gate.enter();
    EXPECT_GE(std::chrono::steady_clock::now() - began, 5ms);
}

}  // namespace
}  // namespace gpumon::trace
