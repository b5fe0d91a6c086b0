// Sorts one recording's records by process, and at the end picks the process of each rank.
#pragma once

#include <unordered_map>

#include "features/collectives/kernel_timer.hpp"
#include "features/regions/records.hpp"
#include "features/stacks/frame_tree.hpp"
#include "features/summary.hpp"
#include "features/waiting/process_account.hpp"

namespace gpumon {

struct window_digest;

class rank_accountant {
public:
    explicit rank_accountant(const run_facts& facts) : recording_(rank_summary::of({}, facts)) {}

    void add(const stack_frame& frame) { frames_.add(frame); }
    void add(const job_process& process);
    void add(const stack_sample& sample);
    void add(const thread_dump& thread);
    void add(const region_edge& edge);
    void add(const gpu_op_definition& definition) { timer_.add(definition); }
    void add(const gpu_op_event& op);
    void add(const window_digest& digest);
    void add(const timed_collective& kernel) { of(kernel.pid, kernel.begin).add(kernel, false); }
    void add(const communicator_count& count) { of(count.pid, count.t).add(count); }
    void add_alarm(micros t);

    // `run` has the results of the other features. A job that uses NCCL but has no ranks that we
    // know of gets one account, as rank 0.
    std::vector<rank_account> finish(const summary& run) &&;

private:
    struct open_pass {
        int pid;
        std::string name;
        nanos begin;
    };
    using rank_processes = std::map<int, std::vector<int>>;  // their pids, by rank

    process_account& of(int pid, nanos t);
    std::optional<int> number_of(rank_place place);
    void take_traced_kernels(nanos until);
    bool is_launcher(int pid) const;
    rank_processes processes_by_rank() const;
    std::optional<micros> end_of(const process_account& process, const summary& run) const;
    void place_calls(rank_account& account);
    rank_account account_of(const std::vector<int>& pids, const summary& run) const;

    rank_summary recording_;
    frame_tree frames_;
    std::vector<rank_place> places_;
    std::map<rank_place, int> place_numbers_;
    std::map<std::tuple<int, thread_state, bool>, std::optional<int>> places_of_samples_;
    std::map<int, process_account> processes_;
    std::unordered_map<std::uint64_t, open_pass> open_passes_;
    std::vector<micros> alarms_;
    std::vector<micros> dump_times_;
    micros last_sample_{};
    collective_timer timer_;
    nanos timed_until_{};
    std::optional<nanos> traced_until_;
    std::map<int, time_slots<device_slot>> windows_;  // by the GPU's index
};

}  // namespace gpumon
