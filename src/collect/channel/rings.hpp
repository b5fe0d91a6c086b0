// The monitor's end of the channel's shared memory. The memory is divided into lanes, each of which
// is a ring that one writer at a time locks.
#pragma once

#include "base/os/fd.hpp"
#include "collect/channel/raw_marker.hpp"

struct gpu_monitor_channel;
struct gpu_monitor_lane;

namespace gpumon {

// The job can write anywhere in this memory, so nothing that is read from it is trusted.
class ring_memory {
public:
    // These lanes take 8 MiB, which holds a third of a second at half a million records a second.
    static constexpr std::uint32_t usual_lanes = 128;

    // Lays the channel out in `file` or, without a file, in memory that only forks share. Throws if
    // there is no room. All the memory is allocated at once, because a full /dev/shm would
    // otherwise cause a SIGBUS later.
    ring_memory(const unique_fd& file, std::uint32_t lane_count, const std::string& wakeup_path);
    ring_memory(const ring_memory&) = delete;
    ring_memory& operator=(const ring_memory&) = delete;
    ~ring_memory();

    gpu_monitor_channel* channel() const { return channel_; }

    marker_batch collect();
    // Asks the job to wake us, once, when a lane is half full.
    void request_wakeup();
    // Unlocks the lanes of writers that were killed in mid-record.
    void free_abandoned_lanes();

private:
    gpu_monitor_lane& lane(std::uint32_t index) const;
    void collect_lane(std::uint32_t index, marker_batch& found);

    std::uint32_t lane_count_;
    gpu_monitor_channel* channel_ = nullptr;
};

}  // namespace gpumon
