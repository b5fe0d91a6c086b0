#include "features/hangs/hang_watch.hpp"

#include <algorithm>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr int max_warnings = 20;
// The tracer looks for our question every 100 ms.
constexpr micros answer_timeout = 400ms;

}  // namespace

void hang_watch::add(const batch& gathered, const std::vector<device>& gpus) {
    if (!stall_after_ && !timeout_) return;
    // What the job does as it dies says nothing of why it was late.
    const auto counts = [&](nanos t) { return !timeout_ || t < *timeout_; };
    for (const row& sample : gathered.all<row>()) {
        if (counts(sample.t)) watch_.add(sample, gpus);
    }
    for (const message& said : gathered.all<message>()) {
        if (counts(said.t)) watch_.note_progress(said.t);
    }
    for (const region_edge& edge : gathered.all<region_edge>()) {
        if (counts(edge.t)) watch_.note_progress(floor_micros(edge.t));
    }
}

std::optional<stall> hang_watch::judge(const queued_work& queue, micros seen_at) const {
    auto found = queue.running ? watch_.busy(stall::kind::one_kernel) : std::nullopt;
    if (found) {
        found->kernels = *queue.running;
        found->length = seen_at - found->since;
    } else if ((found = watch_.current())) {
        found->kernels = queue.launches.text();
    }
    return found;
}

// Asking harms the trace, so there must be a sign of a long kernel: the sensors', or more time
// than the launches could take if each kept to the limit.
bool hang_watch::is_worth_asking(const queued_work& queue) const {
    const auto busy = watch_.busy(stall::kind::unseen_queue);
    const auto count = static_cast<std::int64_t>(queue.launches.names.size());
    if (!busy || count == 0 || queue.running || queue.is_out_of_sight ||
        asked_about_ == busy->since)
        return false;
    const auto sensed = watch_.current();
    return (sensed && sensed->length >= *stall_after_) ||
           (!queue.launches.may_be_more && busy->length >= *stall_after_ * count);
}

std::optional<event> hang_watch::check_for_stall(micros now, trace_inbox* trace) {
    const auto quiet = watch_.busy(stall::kind::unseen_queue).value_or(stall{});
    const auto sensed = watch_.current().value_or(stall{});
    if (!asked_at_ && std::max(quiet.length, sensed.length) < *stall_after_) return std::nullopt;
    const bool is_answered = asked_at_ && trace->is_flush_done();
    if (asked_at_ && !is_answered && now < *asked_at_ + answer_timeout) return std::nullopt;
    asked_at_.reset();
    const auto queue = trace != nullptr ? trace->queue(is_answered) : queued_work{};
    if (!asked_before_timeout_ && is_worth_asking(queue)) {
        trace->force_flush();
        asked_at_ = now;
        asked_about_ = quiet.since;
        return std::nullopt;
    }
    const auto found = judge(queue, is_answered ? now : quiet.since + quiet.length);
    if (!found || found->length < *stall_after_ || told_until_ > found->since) return std::nullopt;
    told_until_ = found->since + found->length;
    if (++warnings_ > max_warnings) return std::nullopt;
    return event{told_until_, event_kind::stall, "the job may be stalled: " + found->text()};
}

std::optional<event> hang_watch::check(micros now, trace_inbox* trace) {
    if (timeout_ && now >= *timeout_) return std::nullopt;
    if (trace != nullptr) watch_.note_progress(trace->progress());
    if (trace != nullptr && timeout_ && now >= *timeout_ - answer_timeout &&
        !answered_before_timeout_) {
        if (!std::exchange(asked_before_timeout_, true))
            trace->force_flush();  // TERM will lose them anyway
        if (trace->is_flush_done()) answered_before_timeout_ = now;
        last_queue_ = trace->queue(answered_before_timeout_.has_value());
    }
    return stall_after_ ? check_for_stall(now, trace) : std::nullopt;
}

event hang_watch::timeout_event() const {
    auto found = judge(last_queue_, answered_before_timeout_.value_or(*timeout_ - answer_timeout));
    if (!found && !last_queue_.launches.names.empty() &&
        (found = watch_.busy(stall::kind::unseen_queue)))
        found->kernels = last_queue_.launches.text();
    const bool is_stalled = found && found->length >= std::clamp<micros>(*timeout_ / 4, 500ms, 30s);
    return {*timeout_, event_kind::timeout,
            formatted("the job was ended after its --timeout of {}; {}",
                      duration_text(to_seconds(*timeout_)),
                      is_stalled ? found->text()
                                 : "the readings show no stall, so it may only need more time")};
}

}  // namespace gpumon
