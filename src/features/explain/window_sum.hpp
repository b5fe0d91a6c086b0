// What some windows of one GPU showed, added up.
#pragma once

#include <map>

#include "analysis/interval_set.hpp"
#include "analysis/statistics/quantile_sketch.hpp"
#include "features/explain/busy_time.hpp"
#include "features/explain/feature.hpp"
#include "features/explain/records.hpp"

namespace gpumon {

struct idle_key {
    int frame = no_frame;
    std::string doing;
    thread_state state = thread_state::unknown;
    bool is_pause = false;

    // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
    auto operator<=>(const idle_key&) const = default;
};

struct counted_time {
    double time_s = 0;
    double count = 0;
};

struct window_sum {
    static constexpr double slow_step_ratio = 1.5;  // to the median

    time_interval span;
    std::int64_t windows = 0;
    double observed_s = 0;

    // These five are of the windows in which steps were found.
    double steps = 0;
    double stepped_s = 0;
    double stepped_launches = 0;
    double slow_steps_s = 0;  // in steps that are slow for their own window
    quantile_sketch step_s;
    // These three are of work that is no part of the step, such as validation.
    double other_work_s = 0;
    double other_work_launches = 0;
    double other_work_waits = 0;
    double stepless_s = 0;  // in windows that had room for a few steps, but showed none

    double launches = 0;
    double graph_launches = 0;
    double numbered_launches = 0;
    double ops = 0;
    busy_time busy;
    double between_kernels_s = 0;
    double unexplained_idle_s = 0;
    std::map<idle_key, counted_time> idle;
    std::map<int, counted_time> work;  // these three are by frame
    std::map<int, counted_time> waits;
    std::map<int, counted_time> pageable_copies;
    std::vector<region_gpu_time> regions;

    static window_sum of(const window_digest& digest);
    void merge(const window_sum& other);
    // Multiplies every time and count.
    void scale(double factor);
    double wait_count() const;
    double launches_per_step() const { return stepped_launches / steps; }
    // Any other launch queues one op, or very few.
    bool is_mostly_graphs() const { return graph_launches > 0 && ops > 2 * launches; }
};

}  // namespace gpumon
