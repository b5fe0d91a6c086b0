// Runs the windows of --explain in the recorder. It orders them from the job's processes, takes
// what belongs to them out of the run's batches, and gives their digests.
#pragma once

#include <deque>
#include <set>

#include "base/os/environment.hpp"
#include "features/explain/collector/window_judge.hpp"
#include "features/explain/collector/window_mailbox.hpp"
#include "features/explain/collector/window_reducer.hpp"
#include "features/steady/work_meter.hpp"

namespace gpumon {

class window_collector {
public:
    struct settings {
        micros origin{};  // the run's start on the monotonic clock
        window_schedule::settings schedule;
        // Whether --trace and --counters want those records in the recording too.
        bool records_ops = false;
        bool records_counters = false;
        std::optional<std::string> keep_folder = {};

        // Applies GPU_MONITOR_KEEP_WINDOWS and GPU_MONITOR_RAPID_WINDOWS.
        void read_variables(const environment& variables);
    };

    explicit window_collector(settings given);

    // Call these three in turn, every few tens of milliseconds. `visit` is for each traced process,
    // and comes before its ops are read. `take` is for every batch of the run. `advance` returns
    // what is new for the run, and adds the notices for our helper processes to `notices`.
    void visit(trace::memory& shared, bool has_ended, micros now);
    void take(batch& gathered, const std::vector<device>& gpus);
    batch advance(micros now, std::vector<window_notice>& notices);

    // Closes the remaining windows, after the last `take`. It takes at most a second.
    batch finish(micros now);

private:
    struct ordered_window {
        std::uint32_t number;
        window_notice as_ordered;
        open_window contents;
        double sensed_work = 0;  // summed over its rows
        int rows = 0;
        bool was_full = false;
        bool is_waiting = false;
    };
    struct window_in_reducer {
        window_notice times;
        double sensed_work;
        bool was_full;
    };

    void watch_load(const row& sample, const std::vector<device>& gpus);
    void forget_ended_processes();
    bool should_wait(const ordered_window& window, micros now) const;
    std::optional<window_notice> move_end(ordered_window& window, micros now);
    void reduce_oldest();
    void take_reduced(batch& out, micros timeout);

    settings settings_;
    trace_clock clock_;
    window_schedule schedule_;
    window_judge judge_;
    window_reducer reducer_;
    window_in_reducer in_reducer_{};
    std::deque<ordered_window> windows_;
    std::uint32_t windows_ordered_ = 0;
    bool has_digest_ = false;

    std::vector<work_meter> meters_;  // by slot
    std::vector<int> gpu_indices_;
    micros last_load_reading_{};
    double last_load_ = 0;
    int empty_waits_ = 0;  // since a window last saw a launch
    micros newest_process_at_{};
    bool has_process_ = false;          // that can open a window, since the last `advance`
    bool had_willing_process_ = false;  // one that could, until its end
    bool has_met_profiler_ = false;

    op_definitions definitions_;
    site_frames sites_;
    std::map<int, std::uint64_t> dropped_;  // by pid
    std::set<int> ended_;
};

}  // namespace gpumon
