// Gathers what belongs to one window, from the moment it is ordered until the last of it has come.
#pragma once

#include <unordered_map>

#include "features/explain/observed_window.hpp"
#include "features/explain/window_notice.hpp"
#include "inject/trace/layout.hpp"
#include "pipeline/batch.hpp"

namespace gpumon {

// One process's account of a window. The times are those of an observed_window.
struct window_report {
    trace::window_state state = trace::window_state::open;
    nanos traced_from{};
    nanos begin{};
    // These two are unknown while it is open.
    nanos end{};
    nanos traced_until{};
};

// The frames of the sites from which processes call CUDA, by pid and then by site.
using site_frames = std::unordered_map<int, std::unordered_map<std::uint32_t, int>>;

class open_window {
public:
    // A window with this many ops or calls should be ended. It keeps half as many again.
    static constexpr std::size_t full_size = 400'000;

    explicit open_window(window_notice times) : times_(times) {}

    const window_notice& times() const { return times_; }
    bool is_full() const { return std::max(ops_.size(), calls_.size()) >= full_size; }
    void end_at(micros end) { times_.end = end; }

    bool is_open_in_a_process() const;
    bool is_empty() const { return calls_.empty() && ops_.empty(); }
    // When the job began to feed the GPU: its first launch of a kernel, or the call that made its
    // other calls many. A few copies do not count, since they may only fetch a burst's results.
    std::optional<nanos> fed_from() const { return fed_from_; }
    // A window that has waited for the job leaves out the time before `fed_from`.
    void begin_wait() { has_waited_ = true; }
    bool has_waited() const { return has_waited_; }

    // These take what lies in the window, and ignore the rest.
    void add(const host_call& call, std::uint32_t site);
    void add(const batch& gathered);

    void set_report(int pid, const window_report& report) { parts_[pid].report = report; }
    // The process sends nothing more.
    void process_ended(int pid);
    // Call this before adding the process's next records. Its part ends with the work known so far.
    void records_dropped(int pid);

    // Whether every process that opened the window has sent all its ops.
    bool has_all_ops() const;
    // Gives one window for each GPU, over the time that all its processes have accounted for.
    std::vector<observed_window> close(const site_frames& sites) &&;

private:
    struct process_part {
        std::optional<window_report> report;
        bool has_ended = false;
        bool has_dropped = false;
        nanos last_launch_call = nanos::min();
        nanos last_launch_reported = nanos::min();  // even if its op lies outside the window
        nanos last_activity{};
        nanos first_missing = nanos::max();  // the first launch whose work is not known
    };

    bool contains(nanos t) const { return t >= times_.begin && t <= times_.end; }
    void add(const gpu_op_event& op);
    void add(const region_edge& edge);
    void find_missing_work();
    void tidy_ops();
    void name_calls(const site_frames& sites);
    std::optional<observed_window> bounds_shared_by(const std::vector<int>& pids) const;

    window_notice times_;
    std::optional<nanos> fed_from_;
    bool has_waited_ = false;
    std::map<int, process_part> parts_;  // by pid
    std::vector<gpu_op_event> ops_;
    std::vector<std::pair<host_call, std::uint32_t>> calls_;  // with their sites
    std::vector<window_sample> samples_;
    std::vector<counter_sample> counters_;
    std::unordered_map<std::uint64_t, region_pass> open_passes_;  // by number
    std::vector<region_pass> passes_;
};

}  // namespace gpumon
