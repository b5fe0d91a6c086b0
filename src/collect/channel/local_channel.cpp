#include "collect/channel/local_channel.hpp"

#include <gpu_monitor/detail/channel_writer.h>

#include <atomic>
#include <mutex>

#include "base/os/per_process.hpp"
#include "collect/channel/rings.hpp"

namespace gpumon {

// The hub's memory is never unmapped, because a thread may be writing to it at any moment.
struct local_listener::hub {
    std::mutex mutex;
    ring_memory rings{unique_fd{}, ring_memory::usual_lanes, ""};
    std::vector<marker_batch*> inboxes;

    void distribute() {
        const marker_batch found = rings.collect();
        rings.free_abandoned_lanes();
        for (marker_batch* inbox : inboxes) {
            inbox->collected_at = found.collected_at;
            inbox->lost += found.lost;
            inbox->markers.insert(inbox->markers.end(), found.markers.begin(), found.markers.end());
        }
    }

    void publish() const {
        std::atomic_ref(gpu_monitor_process_1.measurement)
            .store(inboxes.empty() ? nullptr : rings.channel());
    }
};

local_listener::local_listener() : hub_(per_process<hub>()) {
    const std::lock_guard lock(hub_.mutex);
    // Markers that were sent before now belong only to the other listeners.
    hub_.distribute();
    hub_.inboxes.push_back(&waiting_);
    hub_.publish();
}

local_listener::~local_listener() {
    const std::lock_guard lock(hub_.mutex);
    std::erase(hub_.inboxes, &waiting_);
    hub_.publish();
}

marker_batch local_listener::collect() {
    const std::lock_guard lock(hub_.mutex);
    hub_.distribute();
    return std::exchange(waiting_, {});
}

}  // namespace gpumon
