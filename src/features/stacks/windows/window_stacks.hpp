// The stack reader's part in the windows of --explain: it names the tracer's call sites, and
// samples the threads that launch work about every millisecond.
#pragma once

#include "features/explain/window_notice.hpp"
#include "features/stacks/collector/job_processes.hpp"
#include "features/stacks/windows/traced_stacks.hpp"

namespace gpumon {

// After it is told to stop, the reader may take this long to find the lines of native code.
constexpr std::chrono::milliseconds last_lines_timeout{700};

// Times are on the run's clock, whose `origin` is on the monotonic one.
class window_stacks {
public:
    window_stacks(micros origin, reader_context& context, job_processes& processes);

    // `pids` are those of all the processes that are being traced, in their own namespaces.
    void set_traced(const std::vector<pid_t>& pids);
    // Call this after each refresh of the job's processes.
    void follow(batch& out);
    void announce(const window_notice& notice);

    // It is micros::max() if there is no work to come.
    micros next_tick() const;
    // Returns whether the recorder is waiting for what `out` now holds.
    bool tick(batch& out);
    // Under --memory, a process that has run out may be about to end, and waits until its sites
    // have been read. So they are named outside the windows too, and native ones are acknowledged.
    void name_sites_promptly() { is_prompt_ = true; }
    micros next_naming() const {
        return is_prompt_ && !traced_.empty() ? next_naming_ : micros::max();
    }
    // Returns whether `out` holds any sites.
    bool name_new_sites(batch& out);
    // Lines of native code are looked up until `deadline`.
    void finish(micros deadline, batch& out);

private:
    micros elapsed() const { return monotonic_now() - origin_; }
    bool is_in_window(micros t) const { return !windows_.empty() && t >= windows_.begin()->first; }
    void open(const followed_process& process, batch& out);
    python_reader* python_of(pid_t pid) const;
    void name_all_sites(batch& out);
    void sample(batch& out);
    void report_once(const std::string& problem, batch& out);

    micros origin_;
    reader_context& context_;
    job_processes& processes_;
    native_queue queue_;
    std::map<pid_t, int> tries_left_;        // for each traced process, by its own pid
    std::map<pid_t, traced_stacks> traced_;  // by our pid
    std::map<micros, micros> windows_;  // the end of each that is open or to come, by its beginning
    micros
        names_due_{};  // when the last window's native records must be sent, with or without lines
    micros next_tick_{};
    bool is_prompt_ = false;
    micros next_naming_{};
    std::minstd_rand jitter_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): any sequence will do
    std::set<std::string> reported_;
};

}  // namespace gpumon
