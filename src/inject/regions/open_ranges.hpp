// One thread's stack of pushed ranges.
#pragma once

#include <gpu_monitor/gpu_monitor.h>

#include <array>

namespace gpumon::inject {

// The stack has no destructor, because a program may pop a range while its thread is being torn
// down.
class open_ranges {
public:
    // `push` and `pop` return the range's depth, counted from 0, as NVTX requires. Each `owner` has
    // a stack of its own.
    int push(const void* owner, gpu_monitor_region pass) {
        if (size_ < ranges_.size()) {
            ranges_[size_++] = {owner, pass};
        } else {
            // A range that does not fit is ended at once, and is recorded with no length.
            ++too_deep_;
            gpu_monitor_region_end(pass);
        }
        return static_cast<int>(size_ + too_deep_) - 1;
    }

    int pop(const void* owner) {
        if (too_deep_ > 0) return static_cast<int>(size_ + --too_deep_);
        std::size_t place = size_;
        while (place > 0 && ranges_[place - 1].owner != owner) --place;
        if (place == 0) return -1;
        gpu_monitor_region_end(ranges_[place - 1].pass);
        for (; place < size_; ++place) ranges_[place - 1] = ranges_[place];
        return static_cast<int>(--size_);
    }

private:
    struct range {
        const void* owner;
        gpu_monitor_region pass;
    };
    std::array<range, 512> ranges_{};
    std::size_t size_ = 0;
    std::size_t too_deep_ = 0;
};

}  // namespace gpumon::inject
