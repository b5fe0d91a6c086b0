// Remembers when, and on which thread, each recent piece of GPU work was launched. CUPTI's record
// of the work arrives later and on another thread, and names the launch only by its correlation id.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace gpumon::trace {

// Both members are 0 if the launch is unknown.
struct launch_origin {
    std::uint64_t time_ns = 0;  // on the monotonic clock
    std::uint32_t thread = 0;   // as gettid gives it
};

// Any thread may write or read at any time, without a lock. Ids that are `capacity` apart share a
// slot, so a launch can be forgotten, but it is never confused with another.
class launch_table {
public:
    // CUPTI's large buffer holds about 20,000 records before we see the first, and the CUDA calls
    // between two launches use up ids too. This many slots leave room for 25 calls a launch.
    static constexpr std::uint32_t capacity = 1U << 19U;

    void put(std::uint32_t correlation, launch_origin origin) {
        slot& into = slots_[correlation % capacity];
        const std::uint64_t tag = tag_of(correlation);
        into.low_time.store(tag | (origin.time_ns & payload_mask), relaxed);
        into.high_time_and_thread.store(
            tag | (origin.time_ns >> payload_bits) << thread_bits | origin.thread, relaxed);
    }

    launch_origin find(std::uint32_t correlation) const {
        const slot& from = slots_[correlation % capacity];
        // Removing the right tag leaves only the payload.
        const std::uint64_t low = from.low_time.load(relaxed) ^ tag_of(correlation);
        const std::uint64_t high = from.high_time_and_thread.load(relaxed) ^ tag_of(correlation);
        if (low > payload_mask || high > payload_mask) return {};
        return {(high >> thread_bits) << payload_bits | low, static_cast<std::uint32_t>(high)};
    }

private:
    static constexpr auto relaxed = std::memory_order_relaxed;
    static constexpr unsigned thread_bits = 32;
    static constexpr unsigned payload_bits = 48;
    static constexpr std::uint64_t payload_mask = (std::uint64_t{1} << payload_bits) - 1;

    // The top of each word holds a tag that says which id wrote the word. A reader can therefore
    // detect a slot that is half written, or that two threads wrote at once.
    struct slot {
        std::atomic<std::uint64_t> low_time;
        std::atomic<std::uint64_t> high_time_and_thread;
    };

    // A tag is never 0, so an unused slot matches no id.
    static std::uint64_t tag_of(std::uint32_t correlation) {
        return std::uint64_t{correlation / capacity + 1} << payload_bits;
    }

    std::array<slot, capacity> slots_;
};

}  // namespace gpumon::trace
