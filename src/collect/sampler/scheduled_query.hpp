// One query's schedule and recent behaviour: when it runs next, and whether it is quick, slow or
// stuck. The sampler chooses a thread for the query from these.
#pragma once

#include "collect/sampler/cadence.hpp"
#include "collect/sampler/event_log.hpp"
#include "collect/sampler/task.hpp"

namespace gpumon {

struct time_limits {
    micros lead;   // Queries start this long before a row, so as to be ready for it.
    micros quick;  // A run that is shorter than this is normal.
    micros slow;   // A run that is longer than this holds up the other queries of its thread.
};
time_limits limits_of(cost_class which);

class scheduled_query {
public:
    explicit scheduled_query(std::shared_ptr<gpumon::task> scheduled);

    gpumon::task& task() const { return *task_; }
    micros due() const { return cadence_.due(); }

    // Schedules the next run, and reports the first slow one. The thread that takes the rows runs
    // its queries just before each row, so `on_row_thread` means that they need no lead.
    void record_run(micros began, micros ended, bool failed, bool on_row_thread, event_log& events);
    // Skips a run because an earlier call has still not returned.
    void record_skipped_run(micros now, event_log& events);

    // Reports that the call that began at `since` has not returned, once for each such call.
    void report_stuck(micros since, event_log& events);
    bool is_stuck() const { return is_stuck_; }

    // A query that was moved to a thread of its own may return after enough quick runs in a row.
    void forget_quick_runs() { quick_runs_ = 0; }
    bool is_quick_again() const;

private:
    std::shared_ptr<gpumon::task> task_;
    cadence cadence_;
    int quick_runs_ = 0;
    bool is_stuck_ = false;
    bool has_reported_slow_run_ = false;
};

}  // namespace gpumon
