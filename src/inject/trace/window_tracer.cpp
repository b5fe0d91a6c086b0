#include "inject/trace/window_tracer.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "inject/trace/call_log.hpp"

namespace gpumon::trace {
namespace {

constexpr std::uint64_t millisecond_ns = 1'000'000;
constexpr std::uint64_t open_tick_ns = 20 * millisecond_ns;
constexpr std::uint64_t draining_tick_ns = 10 * millisecond_ns;
constexpr std::uint64_t max_drain_ns = 5000 * millisecond_ns;

struct calling_state {
    std::uint32_t subscription;
    int depth;
    bool has_launched;
};
thread_local calling_state this_caller{};

void sleep_ns(std::uint64_t ns) {
    std::this_thread::sleep_for(std::chrono::nanoseconds{static_cast<std::int64_t>(ns)});
}

}  // namespace

// A process that started during a window waits for the next, so that it is not seen halfway.
window_slot* window_tracer::next_window() {
    window_slot* next = nullptr;
    for (window_slot& each : shared_.windows) {
        if (each.ordered > last_window_ && each.ordered_begin_ns > started_ns_ &&
            (next == nullptr || each.ordered < next->ordered))
            next = &each;
    }
    return next;
}

bool window_tracer::must_give_way() const {
    return is_stopped_ || shared_.fatal_error.code != 0 ||
           (only_windows_ && shared_.has_own_profiler);
}

void window_tracer::begin_tracing() {
    const auto lock = cupti_.lock();
    if (must_give_way()) return;
    ++subscription_;
    gate_.forget_launches();
    try {
        cupti_.subscribe();
        sleep_ns(millisecond_ns);  // The gate knows nothing of launches that began before this.
        gate_.close();
        cupti_.start_tracing();
        gate_.open();
    } catch (const std::runtime_error&) {
        stop_tracing();
        cupti_.unsubscribe();
        throw;
    }
}

void window_tracer::stop_tracing() {
    if (!cupti_.is_subscribed()) return;
    gate_.close();
    cupti_.stop_tracing();
    gate_.open();
}

void window_tracer::make_way() {
    const auto lock = cupti_.lock_within(std::chrono::seconds{5});
    if (!lock || !only_windows_ || is_stopped_) return;
    stop_tracing();
    cupti_.flush(cupti::forced_flush);
    cupti_.unsubscribe();
}

void window_tracer::observe(window_slot& window, void (*meanwhile)()) {
    last_window_ = window.ordered;
    const auto wait_until = [&](auto time_ns) {
        for (std::uint64_t now = now_ns(); now < time_ns() && !must_give_way(); now = now_ns()) {
            sleep_ns(std::min(std::max(time_ns(), now) - now, open_tick_ns));
            if (now_ns() + open_tick_ns < time_ns()) meanwhile();
        }
    };
    const std::uint64_t rested_ns =
        only_windows_ && shared_.windows_opened > 0 ? traced_until_ns_ + window.min_rest_ns : 0;
    wait_until([&] { return std::max<std::uint64_t>(window.ordered_begin_ns, rested_ns); });
    if (must_give_way() || now_ns() >= window.ordered_end_ns) return;

    window.traced_from_ns = now_ns();
    if (only_windows_) begin_tracing();
    if (must_give_way()) return make_way();
    is_noting_ = true;
    window.begin_ns = only_windows_ ? now_ns() : window.traced_from_ns.load();
    window.state = window_state::open;
    window.reported = last_window_;
    ++shared_.windows_opened;

    wait_until([&] { return window.ordered_end_ns.load(); });
    window.end_ns = std::min<std::uint64_t>(now_ns(), window.ordered_end_ns);
    is_noting_ = false;
    if (only_windows_) end_tracing();
    if (only_windows_ && is_stopped_) return;
    window.traced_until_ns = only_windows_ ? traced_until_ns_.load() : window.end_ns.load();
    window.state = only_windows_ ? window_state::delivered : window_state::closed;
}

void window_tracer::end_first_tracing() {
    if (std::exchange(is_first_tracing_, false)) end_tracing();
}

// Waits for the traced work to finish, without holding the job up.
void window_tracer::end_tracing() {
    auto lock = cupti_.lock();
    if (is_stopped_) return;
    const std::uint64_t began = now_ns();
    stop_tracing();
    traced_until_ns_ = now_ns();
    while (!cupti_.drain()) {
        if (must_give_way() || now_ns() - began > max_drain_ns) {
            cupti_.flush(cupti::forced_flush);
            break;
        }
        lock.unlock();
        sleep_ns(draining_tick_ns);
        lock.lock();
        if (is_stopped_) return;
    }
    cupti_.unsubscribe();
}

void window_tracer::enter(const call_traits& traits, const cupti::call_data& call) {
    calling_state& caller = this_caller;
    const std::uint32_t subscription = subscription_.load(std::memory_order_relaxed);
    if (caller.subscription != subscription) caller = {subscription, 0, false};
    if (caller.depth++ > 0) return;
    if (only_windows_ && traits.is_launch()) {
        gate_.enter();
        if (!std::exchange(caller.has_launched, true)) look_for_capture(traits.kind, call);
    }
    if (traits.noted_as && is_noting_.load(std::memory_order_relaxed)) note_entry(call, out_);
}

bool window_tracer::is_in_call() const {
    return this_caller.subscription == subscription_.load(std::memory_order_relaxed) &&
           this_caller.depth > 0;
}

void window_tracer::leave(const call_traits& traits, const cupti::call_data& call) {
    if (--this_caller.depth > 0) return;
    if (traits.noted_as) note_exit(*traits.noted_as, call, out_);
    if (only_windows_ && traits.is_launch()) gate_.leave();
}

}  // namespace gpumon::trace
