// Holds back what a run's first and last windows showed, until the loop's bounds are known. Windows
// of the start-up are full of kernels that the loop never runs, such as a compiler's trials.
#pragma once

#include <deque>
#include <optional>
#include <utility>

namespace gpumon {

template <typename Window>
class edge_windows {
public:
    // Returns a window that is now far from both ends of the run, and is no longer held.
    std::optional<Window> add(Window window) {
        held_.push_back(std::move(window));
        if (std::ssize(held_) <= held_at_start + held_at_end) return std::nullopt;
        Window inner = std::move(held_[held_at_start]);
        held_.erase(held_.begin() + held_at_start);
        return inner;
    }

    const std::deque<Window>& held() const { return held_; }

private:
    // A window gives one record for each GPU, so with 8 GPUs these hold 12 and 4 windows.
    static constexpr std::ptrdiff_t held_at_start = 96;
    static constexpr std::ptrdiff_t held_at_end = 32;

    std::deque<Window> held_;
};

}  // namespace gpumon
