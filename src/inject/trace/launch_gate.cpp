#include "inject/trace/launch_gate.hpp"

#include <thread>

namespace gpumon::trace {
namespace {

constexpr std::chrono::microseconds gate_polling_period{20};
// CUPTI is still in a launch for a moment after it has called us back.
constexpr std::chrono::microseconds rest_of_launch{200};

bool becomes_true(std::chrono::milliseconds timeout, auto holds) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (!holds()) {
        if (std::chrono::steady_clock::now() >= deadline) return false;
        std::this_thread::sleep_for(gate_polling_period);
    }
    return true;
}

}  // namespace

// A launch is counted before it looks at the gate, so `close` cannot miss it.
void launch_gate::enter() {
    for (++launches_; is_closed_;) {
        --launches_;
        const bool has_opened = becomes_true(launch_timeout_, [&] { return !is_closed_; });
        ++launches_;
        if (!has_opened) return;
    }
}

void launch_gate::close() {
    is_closed_ = true;
    becomes_true(closing_timeout_, [&] { return launches_ <= 0; });
    std::this_thread::sleep_for(rest_of_launch);
}

}  // namespace gpumon::trace
