// --stall's warnings and --timeout's explanation, from the rows and, if there is one, the trace.
#pragma once

#include "features/hangs/stall_watch.hpp"
#include "features/kernels/collector/trace_inbox.hpp"

namespace gpumon {

class hang_watch {
public:
    hang_watch(std::optional<micros> stall_after, std::optional<micros> timeout)
        : stall_after_(stall_after), timeout_(timeout) {}

    void add(const batch& gathered, const std::vector<device>& gpus);
    // Call it often. `trace` may be null. Returns a warning once for each stall.
    std::optional<event> check(micros now, trace_inbox* trace);
    event timeout_event() const;

private:
    // `seen_at` is when `queue` was as it says.
    std::optional<stall> judge(const queued_work& queue, micros seen_at) const;
    bool is_worth_asking(const queued_work& queue) const;
    std::optional<event> check_for_stall(micros now, trace_inbox* trace);

    std::optional<micros> stall_after_;
    std::optional<micros> timeout_;
    stall_watch watch_;
    micros told_until_{};
    int warnings_ = 0;
    std::optional<micros> asked_at_;     // what runs, until it is answered
    std::optional<micros> asked_about_;  // the beginning of that stretch
    bool asked_before_timeout_ = false;
    std::optional<micros> answered_before_timeout_;
    queued_work last_queue_;
};

}  // namespace gpumon
