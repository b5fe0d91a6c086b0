// Tells a job that has stopped getting anywhere from one that is only long.
#pragma once

#include "model/device.hpp"
#include "pipeline/record_types.hpp"

namespace gpumon {

struct stall {
    enum class kind : std::uint8_t {
        one_kernel,    // the trace shows that nothing was launched or finished
        empty_kernel,  // busy, yet moving and computing next to nothing
        unseen_queue,  // busy with launches whose ends the trace cannot see
        host_blocked,
        host_spinning,
    };

    kind is;
    micros since;
    micros length;
    int gpu = 0;  // that is busy
    std::optional<double> cores = {};

    std::string kernels = {};  // the one that runs, or those that may

    std::string text() const;
};

// A launch, a message, a region's edge, or a change in the job's memory or in the GPU's load is
// progress.
class stall_watch {
public:
    void add(const row& sample, const std::vector<device>& gpus);
    void note_progress(micros t) { progress_ = std::max(progress_, t); }

    // These are as of the last row. What the sensors alone show:
    std::optional<stall> current() const;
    // For how long a GPU has been fully busy with no progress, as a stall of that kind.
    std::optional<stall> busy(stall::kind is) const;

private:
    struct streaks {
        int index = 0;
        std::optional<micros> busy_since;
        std::optional<micros> empty_since;
    };

    stall made(stall::kind is, micros since, int gpu) const;
    std::optional<stall> longest(stall::kind is, std::optional<micros> streaks::*since) const;

    std::optional<micros> idle_since_;
    std::vector<streaks> gpus_;
    std::optional<double> memory_bytes_;  // when it was last seen to change
    std::optional<double> cores_;
    micros progress_{};
    micros now_{};
};

}  // namespace gpumon
