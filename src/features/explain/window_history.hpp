// The digests of one GPU, kept in bounded memory.
#pragma once

#include "features/explain/window_sum.hpp"

namespace gpumon {

// A window, and how long a launch took in it, without its pauses.
struct traced_pace {
    time_interval span;
    double launch_s = 0;
};

// Whether a window counts as part of the loop.
inline bool is_mostly_in(time_interval window, time_interval loop) {
    return window.overlap_with(loop) * 10 >= window.length() * 7;
}

// The time between two windows, and the kernels that were launched in it.
struct untraced_stretch {
    time_interval span;
    double launches = 0;
    std::array<traced_pace, 2> sides;
    double traced_s = 0;  // the part of `span` that lies in the windows' margins
};

class window_history {
public:
    void add(const window_digest& digest);

    // The sum of the windows that lie in `loop`. Steps count only from windows that agree with most
    // of the others about what a step is, unless all are known to.
    window_sum within(time_interval loop, bool do_all_agree = false) const;
    // The same, but each window is weighted by the part of the loop that is nearest to it, because
    // windows thin out as a run goes on. The observed time stays the same.
    window_sum sample_of(time_interval loop) const;
    // The process that launched the most in the latest window.
    int pid() const { return pid_; }
    const std::vector<untraced_stretch>& untraced() const { return untraced_; }
    const std::vector<time_interval>& traced() const { return traced_; }
    const window_coverage& coverage() const { return coverage_; }
    // From the first window to the last. There must be one.
    time_interval span() const { return {sums_.front().span.begin, sums_.back().span.end}; }
    // The time between the last two windows; 0 if there is only one.
    nanos last_rest() const;

private:
    void note_marks(const window_digest& digest, const window_sum& sum);
    void merge_closest_sums();
    std::vector<window_sum> sums_in(time_interval loop) const;

    // The loop's bounds are known only at the end, so the first and last windows stay apart.
    std::vector<window_sum> sums_;
    // Only the earliest of these two are kept, which is plenty for a mean.
    std::vector<untraced_stretch> untraced_;
    std::vector<time_interval> traced_;
    window_coverage coverage_;
    int pid_ = 0;

    struct window_end {
        int pid;
        launch_mark mark;
        traced_pace pace;
        double traced_since_s;
    };
    std::optional<window_end> last_;
};

using window_histories = std::map<int, window_history>;  // by the GPU's index

}  // namespace gpumon
