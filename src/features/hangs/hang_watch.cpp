#include "features/hangs/hang_watch.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "features/hangs/dump_requests.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr int max_warnings = 20;
// The tracer checks every 100 ms whether a forced flush is wanted.
constexpr micros flush_timeout = 400ms;
// The dump before a timeout makes the job's memory grow. That is put down to the dump only if the
// job has stood still for this long.
constexpr micros min_stall_before_dump = 1s;

}  // namespace

void hang_watch::add(const batch& gathered, const std::vector<device>& gpus) {
    if (!stall_after_ && !timeout_) return;
    // What the job does after the timeout, as it dies, says nothing about why it was late.
    const auto counts = [&](nanos t) { return !timeout_ || t < *timeout_; };
    for (const row& sample : gathered.all<row>()) {
        if (!counts(sample.t)) continue;
        if (timeout_ && sample.t >= dump_time_before(*timeout_) &&
            watch_.current().value_or(stall{}).length >= min_stall_before_dump)
            watch_.expect_dump();
        watch_.add(sample, gpus);
    }
    for (const job_process& process : gathered.all<job_process>()) watch_.add(process);
    for (const stack_sample& sample : gathered.all<stack_sample>()) {
        if (counts(sample.t)) watch_.add(sample);
    }
    for (const message& sent : gathered.all<message>()) {
        if (counts(sent.t)) watch_.record_progress(sent.t);
    }
    for (const region_edge& edge : gathered.all<region_edge>()) {
        if (counts(edge.t)) watch_.record_progress(floor_micros(edge.t));
    }
}

std::optional<stall> hang_watch::judge(const queued_work& queue, micros seen_at) const {
    auto found = queue.running ? watch_.busy(stall_kind::one_kernel) : std::nullopt;
    if (found) {
        found->kernels = *queue.running;
        found->length = seen_at - found->since;
    } else if ((found = watch_.current())) {
        found->kernels = queue.launches.text();
    }
    return found;
}

// A forced flush loses the times of running kernels, so it needs a sign of a long kernel. Either
// the sensors show a stall, or the GPU has been busy for longer than the pending launches could
// take if each were shorter than the --stall limit.
bool hang_watch::is_worth_flushing(const queued_work& queue) const {
    const auto busy = watch_.busy(stall_kind::unseen_queue);
    const auto count = static_cast<std::int64_t>(queue.launches.names.size());
    if (!busy || count == 0 || queue.running || queue.is_out_of_sight ||
        flushed_stretch_ == busy->since)
        return false;
    const auto sensed = watch_.current();
    return (sensed && sensed->length >= *stall_after_) ||
           (!queue.launches.may_be_more && busy->length >= *stall_after_ * count);
}

std::optional<event> hang_watch::check_for_stall(micros now, trace_inbox* trace) {
    const auto quiet = watch_.busy(stall_kind::unseen_queue).value_or(stall{});
    const auto sensed = watch_.current().value_or(stall{});
    if (!flush_requested_at_ && std::max(quiet.length, sensed.length) < *stall_after_)
        return std::nullopt;
    const bool is_flushed = flush_requested_at_ && trace->is_flush_done();
    if (flush_requested_at_ && !is_flushed && now < *flush_requested_at_ + flush_timeout)
        return std::nullopt;
    flush_requested_at_.reset();
    const auto queue = trace != nullptr ? trace->queue(is_flushed) : queued_work{};
    if (!has_flushed_before_timeout_ && is_worth_flushing(queue)) {
        trace->force_flush();
        flush_requested_at_ = now;
        flushed_stretch_ = quiet.since;
        return std::nullopt;
    }
    const auto found = judge(queue, is_flushed ? now : quiet.since + quiet.length);
    if (!found || found->length < *stall_after_) return std::nullopt;
    if (dumps_.is_due(found->since, found->length)) {
        wants_dump_ = true;
        watch_.expect_dump();
    }
    if (reported_until_ > found->since) return std::nullopt;
    reported_until_ = found->since + found->length;
    if (++warnings_ > max_warnings) return std::nullopt;
    return event{reported_until_, event_kind::stall, "the job may be stalled: " + found->text()};
}

std::optional<event> hang_watch::check(micros now, trace_inbox* trace) {
    if (timeout_ && now >= *timeout_) return std::nullopt;
    if (trace != nullptr) watch_.record_progress(trace->progress());
    if (trace != nullptr && timeout_ && now >= *timeout_ - flush_timeout &&
        !timeout_flush_done_at_) {
        if (!std::exchange(has_flushed_before_timeout_, true))
            // The flush costs nothing here, because TERM is about to lose those times anyway.
            trace->force_flush();
        if (trace->is_flush_done()) timeout_flush_done_at_ = now;
        last_queue_ = trace->queue(timeout_flush_done_at_.has_value());
    }
    return stall_after_ ? check_for_stall(now, trace) : std::nullopt;
}

event hang_watch::timeout_event() const {
    auto found = judge(last_queue_, timeout_flush_done_at_.value_or(*timeout_ - flush_timeout));
    if (!found && !last_queue_.launches.names.empty() &&
        (found = watch_.busy(stall_kind::unseen_queue)))
        found->kernels = last_queue_.launches.text();
    const bool is_stalled = found && found->length >= std::clamp<micros>(*timeout_ / 4, 500ms, 30s);
    return {*timeout_, event_kind::timeout,
            formatted("the job was ended after its --timeout of {}; {}",
                      duration_text(to_seconds(*timeout_)),
                      is_stalled ? found->text()
                                 : "the readings show no stall, so it may only need more time")};
}

}  // namespace gpumon
