#include "collect/sampler/scheduled_query.hpp"

#include "base/text/format.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr int quick_runs_to_rejoin = 30;

}  // namespace

time_limits limits_of(cost_class which) {
    switch (which) {
        case cost_class::tick: return {5ms, 2ms, 150ms};
        case cost_class::background: return {20ms, 20ms, 150ms};
        // No run of such a query counts as quick, so it never joins the others.
        case cost_class::own: return {30ms, 0ms, 2s};
        case cost_class::blocking: break;
    }
    return {60ms, 100ms, 500ms};
}

scheduled_query::scheduled_query(std::shared_ptr<gpumon::task> scheduled)
    : task_(std::move(scheduled)),
      cadence_(task_->query.period, task_->query.min_gap, task_->query.first_period) {}

void scheduled_query::record_run(micros began, micros ended, bool failed, bool on_row_thread,
                                 event_log& events) {
    const time_limits limits = limits_of(task_->query.cost);
    const micros took = ended - began;
    if (!is_stuck_ && took > limits.slow && !std::exchange(has_reported_slow_run_, true)) {
        events.add(
            {began, event_kind::note,
             formatted("{} took {} to answer", task_->subject(), duration_text(to_seconds(took))),
             task_->gpu_index});
    }
    is_stuck_ = false;
    quick_runs_ = took < limits.quick ? quick_runs_ + 1 : 0;
    cadence_.ran(began, ended, on_row_thread ? micros{} : limits.lead, failed);
}

void scheduled_query::record_skipped_run(micros now, event_log& events) {
    report_stuck(now, events);
    cadence_.ran(now, now, {}, true);
}

void scheduled_query::report_stuck(micros since, event_log& events) {
    if (std::exchange(is_stuck_, true)) return;
    events.fault(
        {task_.get(), {}},
        {since, event_kind::stuck,
         formatted("{} does not answer; its readings are missing until it does", task_->subject()),
         task_->gpu_index});
}

bool scheduled_query::is_quick_again() const { return quick_runs_ >= quick_runs_to_rejoin; }

}  // namespace gpumon
