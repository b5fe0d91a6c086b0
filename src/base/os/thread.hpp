// Threads that take no signals, and a way to wake them.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <thread>

#include "base/os/fd.hpp"

namespace gpumon {

// Inside someone else's program, a signal must never be delivered to a thread of ours.
std::thread start_quiet_thread(std::function<void()> body);

// As start_quiet_thread, but if no thread can be started, runs `body` to its end on the calling
// thread and returns a thread that is not joinable.
std::thread start_thread_or_run(const std::function<void()>& body);

// Runs `body`, which may never return, on a detached thread. Whatever `body` has captured is
// destroyed before the future is ready.
template <typename Body>
auto run_detached(Body body) {
    const auto promise = std::make_shared<std::promise<decltype(body())>>();
    auto pending = promise->get_future();
    start_quiet_thread([promise, held = std::optional(std::move(body))]() mutable {
        try {
            auto value = (*held)();
            held.reset();
            promise->set_value(std::move(value));
        } catch (...) {
            promise->set_exception(std::current_exception());
        }
    }).detach();
    return pending;
}

template <typename Value>
bool is_ready(const std::future<Value>& pending) {
    return pending.wait_for(micros{}) == std::future_status::ready;
}

// A flag with which one thread wakes another. A condition variable would not do, because on old C
// libraries its timeouts follow steps of the wall clock.
class wakeup_flag {
public:
    void notify();
    // Returns when notified, at once if that happened earlier, or after `timeout`. It does not say
    // which, so check again whatever was waited for.
    void wait(micros timeout);

private:
    std::atomic<std::uint32_t> is_raised_{0};  // a futex
};

// Like wakeup_flag, but it can be polled beside other descriptors, and a wait costs more.
class wakeup_fd {
public:
    wakeup_fd();

    void notify() const;
    // Returns true when notified, at once if that happened earlier, or false after `timeout`.
    bool wait(micros timeout) const;
    int fd() const { return event_.get(); }

private:
    unique_fd event_;
};

}  // namespace gpumon
