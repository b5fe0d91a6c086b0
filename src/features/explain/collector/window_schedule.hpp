// Decides when the windows of --explain open, and for how long. It reads no clock.
//
// Windows begin at multiples of a period on the wall clock. Every period is a power of two seconds,
// so ranks that never speak to each other are traced at the same moments, even if their periods
// differ. A few *early* windows follow each other closely, so that a short job gets an answer.
#pragma once

#include <optional>

#include "features/explain/window_notice.hpp"

namespace gpumon {

// What came of a window.
struct window_result {
    enum class outcome : std::uint8_t {
        little_work,
        no_step,  // or none that agrees with the previous window's, so the window was too short
        steps,
        many_steps,  // far more than are needed
        crowded,     // with tiny steps and kernels, which are costly to trace and to reduce
    };

    outcome found = outcome::little_work;
    std::size_t bytes = 0;  // the most that it added to the recording for one GPU
    bool was_full = false;  // it was cut short because it held so many ops
};

class window_schedule {
public:
    static constexpr std::chrono::milliseconds usual_length{450};
    static constexpr std::chrono::milliseconds crowded_length{250};
    static constexpr int max_doublings = 5;
    // `next` gives a window this far ahead, and must be called several times in that range.
    static constexpr std::chrono::milliseconds min_lead{150};
    static constexpr std::chrono::milliseconds max_lead{400};

    struct settings {
        micros start_wall{};  // the wall clock's time at the run's start
        bool has_other_ranks = false;
        // For soak tests: windows of this length follow each other with as much time between them.
        std::optional<micros> rapid_length = {};
    };

    explicit window_schedule(settings given) : settings_(given) {}

    // The GPU had work at `t`. Windows are opened only while it has.
    void saw_work(micros t);
    std::optional<window_notice> next(micros now);
    void move_last_end(micros end) { last_end_ = end; }
    // Call this once for each window that `next` gave.
    void add_result(const window_notice& window, const window_result& result);

    // The time for which the job must run untraced before a window.
    micros min_rest() const;

private:
    micros length() const;
    micros period(micros now) const;
    bool is_early() const;
    micros next_on_grid(micros period, micros earliest) const;

    static constexpr int early_windows = 3;

    settings settings_;
    std::optional<micros> last_work_;
    std::optional<micros> first_begin_;
    std::optional<micros> last_end_;
    int doublings_ = 0;
    bool is_crowded_ = false;

    int early_left_ = early_windows;
    micros last_early_begin_{};
    // An early window that fails is given back, but only so many times.
    int idle_refunds_left_ = 60;
    int stepless_refunds_left_ = 4;
    int fresh_starts_left_ = 3;
    micros fresh_start_{};
    int windows_with_steps_ = 0;
    int later_windows_ = 0;

    double usual_bytes_ = 0;
    std::size_t total_bytes_ = 0;
};

}  // namespace gpumon
