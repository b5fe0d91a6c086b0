// The process's use of CUPTI: subscribing to the driver's calls, and tracing the GPU's work.
// Each of these can be done many times.
#pragma once

#include <chrono>
#include <string>

#include "inject/trace/buffer_pool.hpp"
#include "inject/trace/call_traits.hpp"

namespace gpumon::trace {

class cupti_session {
public:
    struct callbacks {
        cupti::callback on_call;
        cupti::buffer_wanted give_buffer;
        cupti::buffer_filled take_buffer;
        // CUPTI has room for one subscriber, and does not tell it when another is refused. So the
        // job's calls to subscribe are redirected, and this runs before each.
        void (*before_job_subscribes)();
    };
    using guard = std::unique_lock<std::timed_mutex>;

    // `candidates` are the libraries that `load` tries.
    cupti_session(outbox& out, std::string candidates, callbacks ours)
        : out_(out), candidates_(std::move(candidates)), callbacks_(ours) {}

    // This throws an error that gives the cause and the fix, and so do `subscribe` and
    // `start_tracing`.
    void load();

    // The functions from here to `drain` need the lock. A thread of the job's must never wait long
    // for it.
    guard lock() { return guard(mutex_); }
    guard lock_within(std::chrono::milliseconds timeout) { return {mutex_, timeout}; }

    // From here on `unsubscribe` keeps our callbacks, unless the job wants CUPTI itself. Before any
    // tracing, it keeps only those of the calls that allocate.
    void keep_memory_calls() { keeps_memory_calls_ = true; }
    void subscribe();
    void unsubscribe();
    bool is_subscribed() const { return is_subscribed_; }
    void start_tracing();
    void stop_tracing();
    // The paging counters must be enabled after the driver is ready and before the first context
    // is made. This asks for the callback from which `count_paging` does that.
    void follow_driver_start();
    // Does nothing unless we are subscribed.
    void flush(std::uint32_t how);
    // Flushes, and returns whether all the work that was traced has finished and been sent on.
    bool drain();

    // These serve the callbacks.
    void count_paging();
    const call_traits& traits_of(std::uint32_t id) const { return calls_[id]; }
    std::span<std::uint8_t> lend_buffer() { return buffers_.lend(out_.shared().launches); }
    void take_buffer(void* context, std::uint32_t stream, std::span<std::uint8_t> buffer,
                     std::size_t used);

private:
    static constexpr std::uint32_t max_callback_ids = 2048;

    void check(int result, const char* doing) const;
    void watch_for_profilers() const;
    void release_clock() const;
    void choose_callbacks() const;

    outbox& out_;
    std::string candidates_;
    callbacks callbacks_;
    cupti::functions api_ = {};
    std::array<call_traits, max_callback_ids> calls_ = {};
    buffer_pool buffers_;

    std::timed_mutex mutex_;
    void* subscriber_ = nullptr;
    bool is_subscribed_ = false;
    bool has_place_ = false;  // as CUPTI's subscriber, if only for the calls that allocate
    bool keeps_memory_calls_ = false;
    bool has_traced_ = false;

    std::mutex sending_mutex_;
};

}  // namespace gpumon::trace
