#include "features/hangs/dump_requests.hpp"

#include <algorithm>
#include <utility>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr micros stall_reading_time = 2s;
constexpr micros stall_answer_time = 3500ms;
// TERM is sent on time whatever we do, so the timeout's dump starts this much earlier.
constexpr micros max_timeout_dump_lead = 1500ms;
constexpr micros dump_delivery_time = 500ms;

}  // namespace

micros dump_time_before(micros timeout) {
    return timeout - std::min(timeout / 4, max_timeout_dump_lead);
}

std::optional<micros> dump_requests::timeout_dump_time() const {
    if (!timeout_ || has_asked_for_timeout_) return std::nullopt;
    return dump_time_before(*timeout_);
}

std::optional<dump_request> dump_requests::next(micros now, bool has_new_stall) {
    wants_stall_dump_ = wants_stall_dump_ || has_new_stall;
    const bool is_for_timeout = now >= timeout_dump_time().value_or(micros::max());
    if (pending_ || (!is_for_timeout && (!wants_stall_dump_ || has_asked_for_timeout_)))
        return std::nullopt;
    wants_stall_dump_ = false;
    has_asked_for_timeout_ = is_for_timeout;
    received_ = {{}, is_for_timeout};
    answers_ = 0;
    const micros term_at = timeout_.value_or(micros::max());
    pending_ = {now, std::min(now + stall_reading_time, term_at),
                std::min(now + stall_answer_time, term_at)};
    return pending_;
}

void dump_requests::take_answer(batch& gathered) {
    std::vector<thread_dump> threads = std::exchange(gathered.all<thread_dump>(), {});
    if (threads.empty() || !pending_ || threads.front().t != pending_->t) return;
    received_.threads = std::move(threads);
    ++answers_;
}

std::optional<micros> dump_requests::next_wakeup() const {
    if (!pending_) return timeout_dump_time();
    if (answers_ < 2) return pending_->answer_by + dump_delivery_time;
    return received_.is_for_timeout ? *timeout_ : micros{};
}

std::optional<finished_dump> dump_requests::take_finished(micros now) {
    if (!pending_ || now < *next_wakeup()) return std::nullopt;
    pending_.reset();
    return std::move(received_);
}

std::optional<finished_dump> dump_requests::take_last(bool has_timed_out) {
    if (!std::exchange(pending_, {}) || received_.threads.empty() ||
        (received_.is_for_timeout && !has_timed_out))
        return std::nullopt;
    return std::move(received_);
}

}  // namespace gpumon
