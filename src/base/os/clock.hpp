// The system's clocks.
#pragma once

#include <ctime>

#include "base/text/units.hpp"

namespace gpumon {

inline nanos nanos_of(const timespec& time) {
    return std::chrono::seconds{time.tv_sec} + nanos{time.tv_nsec};
}

inline timespec timespec_of(micros length) {
    return {length.count() / 1'000'000, length.count() % 1'000'000 * 1000};
}

inline micros read_clock(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return floor_micros(nanos_of(now));
}

inline micros monotonic_now() { return read_clock(CLOCK_MONOTONIC); }

// One moment on every clock. Code that is handed these, rather than reading a clock, can be
// tested without sleeping.
struct instant {
    micros monotonic{};
    micros wall{};  // since 1970; may step
    micros boot{};  // like monotonic, but it also counts time spent suspended

    static instant now() {
        return {monotonic_now(), read_clock(CLOCK_REALTIME), read_clock(CLOCK_BOOTTIME)};
    }
};

}  // namespace gpumon
