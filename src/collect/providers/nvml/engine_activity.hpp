// Decides when the graphics engine's activity must be worked out again. That takes the driver 1 to
// 2 ms, as long as ten rows' other calls, so the last value is kept while SM activity and
// utilisation, which are cheap, show no change.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "base/os/clock.hpp"

namespace gpumon::nvml {

class engine_activity {
public:
    // What the cheap readings say of the load at one time. One that is missing is NaN.
    struct load {
        micros t{};
        double sm_active = NAN;
        double util = NAN;
    };

    // Returns the value for now, or nothing while the last one is recent enough. `work_out` is the
    // costly call, and returns NaN if it fails.
    std::optional<double> update(const load& now, auto work_out) {
        // The span in which tiny kernels begin holds only a part of them, so the next is taken too.
        const bool has_begun_or_ended =
            (now.sm_active > min_sm_work) != (load_at_value_.sm_active > min_sm_work);
        const bool has_changed = std::exchange(had_begun_or_ended_, has_begun_or_ended) ||
                                 has_begun_or_ended || has_sm_moved(now, large_sm_change) ||
                                 now.sm_active > value_ + rounding;
        if (!has_changed && given_at_ && now.t - *given_at_ < check_period) return std::nullopt;
        given_at_ = now.t;
        if (has_changed || !is_steady(now)) {
            value_ = work_out();
            load_at_value_ = now;
        }
        return value_;
    }

private:
    // Both are half a span short of whole seconds, so that a span which ends just early counts.
    static constexpr std::chrono::milliseconds check_period{945};
    static constexpr std::chrono::milliseconds longest_hold{4945};
    // Empty kernels, launched one after another, give about ten times this SM activity.
    static constexpr double min_sm_work = 1e-5;
    // These two are shares of SM activity itself.
    static constexpr double large_sm_change = 0.1;
    static constexpr double small_sm_change = 0.05;
    static constexpr double small_util_change = 0.035;  // it comes in whole percent
    // The SMs cannot work for longer than the engine, by more than this.
    static constexpr double rounding = 0.005;

    bool has_sm_moved(const load& now, double share) const {
        return std::abs(now.sm_active - load_at_value_.sm_active) > share * (now.sm_active + 0.01);
    }

    // Tiny kernels keep the engine busy and hardly touch the SMs, so utilisation must agree too.
    bool is_steady(const load& now) const {
        return !std::isnan(value_ + now.sm_active + load_at_value_.sm_active) &&
               now.t - load_at_value_.t < longest_hold && !has_sm_moved(now, small_sm_change) &&
               std::abs(now.util - load_at_value_.util) < small_util_change;
    }

    double value_ = NAN;
    load load_at_value_;
    std::optional<micros> given_at_;
    bool had_begun_or_ended_ = false;
};

}  // namespace gpumon::nvml
