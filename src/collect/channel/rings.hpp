// The monitor's end of the channel's shared memory.
#pragma once

#include "base/os/fd.hpp"
#include "collect/channel/raw_marker.hpp"

struct gpu_monitor_channel;
struct gpu_monitor_lane;

namespace gpumon {

// The job can write anywhere in this memory, so nothing that is read from it is trusted.
class ring_memory {
public:
    // 8 MiB: a third of a second at half a million records a second.
    static constexpr std::uint32_t usual_lanes = 128;

    // Lays the channel out in `file`, or without one, in memory that only forks share. Throws if
    // there is no room: it is all allocated now, since a full /dev/shm would later be a SIGBUS.
    ring_memory(const unique_fd& file, std::uint32_t lane_count, const std::string& bell_path);
    ring_memory(const ring_memory&) = delete;
    ring_memory& operator=(const ring_memory&) = delete;
    ~ring_memory();

    gpu_monitor_channel* channel() const { return channel_; }

    marker_batch collect();
    // Asks to hear the bell, once, when a lane is half full.
    void want_bell();
    // Unlocks the lanes of writers that were killed in mid-record.
    void free_abandoned_lanes();

private:
    gpu_monitor_lane& lane(std::uint32_t index) const;
    void collect_lane(std::uint32_t index, marker_batch& found);

    std::uint32_t lane_count_;
    gpu_monitor_channel* channel_ = nullptr;
};

}  // namespace gpumon
