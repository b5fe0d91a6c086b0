// The recorder's view of one process's counts of its NCCL calls. The job can write anything into
// that memory, so every value is checked.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "features/collectives/kernel_timer.hpp"
#include "inject/trace/nccl_layout.hpp"

namespace gpumon {

class nccl_process {
public:
    // Returns null if the file is not one of ours. Its communicators get the ids from `first_id`
    // on.
    static std::unique_ptr<nccl_process> open(const std::string& path, nanos origin, int first_id);
    nccl_process(const nccl::memory& shared, nanos origin, int first_id)
        : shared_(shared), pid_(shared.pid), origin_(origin), first_id_(first_id) {}
    nccl_process(const nccl_process&) = delete;
    nccl_process& operator=(const nccl_process&) = delete;
    ~nccl_process();

    int pid() const { return pid_; }
    // Call this often. It reads the launches since the last call.
    void poll(micros now);
    // When it last launched a kernel, and what that did: "all-reduce 412". Empty before the first.
    micros last_call() const { return last_call_; }
    std::string last_call_text() const;

    // Returns whether one of its recent calls came from that site.
    bool name_site(std::uint32_t site, int frame);
    // Fills in which call the kernel did, if its launch is known.
    void identify(collective_timer::kernel& kernel) const;
    std::vector<communicator_count> counts(micros now, bool is_settled) const;

private:
    nanos time_of_launch(const nccl::launch& launch) const {
        return nanos{launch.t_ns & INT64_MAX} - origin_;
    }

    const nccl::memory& shared_;
    int pid_;
    nanos origin_;
    int first_id_;
    std::uint64_t read_ = 0;
    micros last_call_{};
    std::optional<nccl::launch> last_launch_;
    std::map<int, std::deque<nccl::launch>> launches_;  // by thread, in the order of time
    std::unordered_map<std::uint32_t, int> frames_;     // by call site
};

}  // namespace gpumon
