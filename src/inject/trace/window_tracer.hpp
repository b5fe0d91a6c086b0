// Opens and closes the windows that the monitor orders.
//
// Between windows we give up our subscription and trace nothing, but CUPTI stays attached.
// Detaching it with `cuptiFinalize` would remove its remaining cost, and did two kinds of harm on a
// real GPU (CUPTI 13.0): graphs that had run while it was attached then used illegal addresses, and
// attaching again held up launches until the GPU's queue was empty, which hangs a kernel that waits
// for a later one.
#pragma once

#include "inject/trace/cupti_session.hpp"
#include "inject/trace/launch_gate.hpp"

namespace gpumon::trace {

class window_tracer {
public:
    // `only_windows` is false under --trace, where a window only notes the calls.
    window_tracer(cupti_session& cupti, outbox& out, bool only_windows)
        : cupti_(cupti), out_(out), shared_(out.shared()), only_windows_(only_windows) {}

    // CUPTI attaches as CUDA starts, while the GPU has nothing queued. Our thread calls this to
    // stop that first tracing, once the job has launched something or a window is due.
    void end_first_tracing();
    // Our thread calls these too. `next_window` returns null if none is ordered, and `observe`
    // returns once the window is over. If `observe` throws, CUPTI has been given up.
    window_slot* next_window();
    void observe(window_slot& window, void (*meanwhile)());
    // Any thread may call this once `has_own_profiler` is set. It frees CUPTI for that profiler,
    // unless we have it for --trace.
    void make_way();
    // No window opens or closes after this.
    void stop() { is_stopped_ = true; }
    bool is_stopped() const { return is_stopped_; }

    // The job's threads call these in CUPTI's callback. `is_in_call` is false at the exit of a call
    // that began before we subscribed, and `leave` must then not be called.
    void enter(const call_traits& traits, const cupti::call_data& call);
    bool is_in_call() const;
    void leave(const call_traits& traits, const cupti::call_data& call);

private:
    bool must_give_way() const;
    void begin_tracing();
    void stop_tracing();
    void end_tracing();

    cupti_session& cupti_;
    outbox& out_;
    memory& shared_;
    const bool only_windows_;
    const std::uint64_t started_ns_ = now_ns();
    bool is_first_tracing_ = only_windows_;
    std::uint32_t last_window_ = 0;
    std::atomic<std::uint64_t> traced_until_ns_ = 0;

    launch_gate gate_{std::chrono::milliseconds{20}, std::chrono::seconds{1}};
    std::atomic<bool> is_stopped_ = false;
    std::atomic<bool> is_noting_ = false;
    std::atomic<std::uint32_t> subscription_ = 1;  // changes each time that we subscribe
};

}  // namespace gpumon::trace
