// The account of one process as it grows. Which processes are ranks is known only at the end.
#pragma once

#include "features/waiting/rank_account.hpp"

namespace gpumon {

class process_account {
public:
    explicit process_account(micros first_seen) : first_seen_(first_seen), last_seen_(first_seen) {}

    void add(const job_process& process);
    void add_sample(const stack_sample& sample, int place, const std::vector<rank_place>& places);
    void add_dump(micros t, std::optional<int> place, const std::vector<rank_place>& places);
    void add_pass(const std::string& name, nanos begin, nanos end);
    void add(const communicator_count& count);
    // With `is_from_trace`, the kernel comes from trace.csv, and has only what its name tells.
    void add(const timed_collective& kernel, bool is_from_trace);

    const job_process& facts() const { return facts_; }
    micros first_seen() const { return first_seen_; }
    micros last_seen() const { return last_seen_; }
    micros last_weight() const { return last_weight_; }
    // Its rank in its largest communicator, which usually holds all the job's ranks.
    std::optional<int> nccl_rank() const;
    // Orders processes that share a rank by how surely each is the one that does its work.
    std::tuple<bool, bool, bool> standing() const;
    std::optional<int> gpu() const;
    const std::map<std::string, region_passes>& regions() const { return account_.regions; }

    // The account without what only the recording knows.
    rank_account result() const;

private:
    void add_stay(const stack_sample& sample, int place, const std::vector<rank_place>& places);
    void keep_call(const timed_collective& kernel);

    job_process facts_;
    rank_account account_;
    time_slots<device_slot> from_trace_ = account_.device_time;
    std::optional<int> kernels_gpu_;
    std::uint32_t call_thinning_ = 1;
    micros first_seen_;
    micros last_seen_;
    micros last_weight_{};
};

}  // namespace gpumon
