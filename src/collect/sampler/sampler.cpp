#include "collect/sampler/sampler.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <system_error>

#include "base/os/thread.hpp"
#include "collect/sampler/latest_readings.hpp"
#include "collect/sampler/scheduled_query.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// A healthy driver can hold a call for a second while a job makes or drops its context. A slow
// query is therefore moved to its own thread long before it is reported as stuck.
constexpr micros stuck_after = 2s;
constexpr micros finish_timeout = 500ms;

}  // namespace

using query_list = std::vector<std::shared_ptr<scheduled_query>>;

struct worker {
    // A worker that serves no class has a single query, which is too slow to share a thread.
    std::optional<cost_class> serves;
    query_list queries;
    std::shared_ptr<scheduled_query> running;
    micros running_since{};
    bool done = false;
    wakeup_flag wakeup;
    std::thread thread;

    bool takes_rows() const { return serves == cost_class::tick; }
};

// The pool is shared with its threads, which may outlive the sampler. One mutex guards the whole
// pool, and is never held during a query.
class sampler::worker_pool : public std::enable_shared_from_this<worker_pool> {
public:
    worker_pool(micros origin, micros interval)
        : origin_(origin), interval_(interval), readings_(origin, interval) {}

    void add(const task_list& tasks) {
        const std::lock_guard lock(mutex_);
        worker_for(cost_class::tick);
        for (const auto& next : tasks) assign(std::make_shared<scheduled_query>(next));
    }

    int alarm_fd() const { return alarm_.fd(); }

    batch drain() {
        const std::lock_guard lock(mutex_);
        if (std::exchange(is_alarm_raised_, false)) alarm_.wait(micros{});
        const micros now = elapsed();
        for (auto each = workers_.begin(); each != workers_.end();) {
            if ((*each)->done) {
                (*each)->thread.join();
                each = workers_.erase(each);
            } else {
                watch(**each++, now);
            }
        }
        if (lacks_threads_ && !final_reads_at_) retry_threads();
        return readings_.drain(row_under_way_.value_or(now));
    }

    batch finish(micros linger) {
        std::unique_lock lock(mutex_);
        if (final_reads_at_) return {};
        const micros stopped = elapsed();
        final_reads_at_ = stopped + linger;
        const micros deadline = *final_reads_at_ + finish_timeout;
        const auto worth_waiting_for = [](const auto& each) {
            return !each->done && !(each->running && each->running->is_stuck());
        };
        for (const auto& each : workers_) each->wakeup.notify();
        while (std::any_of(workers_.begin(), workers_.end(), worth_waiting_for) &&
               elapsed() < deadline) {
            lock.unlock();
            worker_done_.wait(deadline - elapsed());
            lock.lock();
        }
        for (const auto& each : workers_) {
            if (each->running) each->running->report_stuck(each->running_since, readings_.events());
            each->done ? each->thread.join() : each->thread.detach();
        }
        workers_.clear();
        readings_.close(stopped);
        return readings_.drain(elapsed());
    }

private:
    using held_lock = std::unique_lock<std::mutex>;

    micros elapsed() const { return monotonic_now() - origin_; }

    // Returns null if no thread can be started.
    worker* spawn_worker(std::optional<cost_class> serves) {
        const auto spawned = std::make_shared<worker>();
        spawned->serves = serves;
        try {
            spawned->thread =
                start_quiet_thread([pool = shared_from_this(), spawned] { pool->work(*spawned); });
        } catch (const std::system_error& error) {
            if (!std::exchange(has_lacked_threads_, true)) {
                readings_.events().add({elapsed(), event_kind::stepped_aside,
                                        std::string("some readings are missing: ") + error.what()});
            }
            lacks_threads_ = true;
            return nullptr;
        }
        return workers_.emplace_back(spawned).get();
    }

    void retry_threads() {
        lacks_threads_ = false;
        worker_for(cost_class::tick);
        for (const auto& next : std::exchange(without_thread_, {})) assign(next);
    }

    worker* worker_for(cost_class which) {
        const auto found = std::find_if(workers_.begin(), workers_.end(),
                                        [&](const auto& each) { return each->serves == which; });
        return found != workers_.end() ? found->get() : spawn_worker(which);
    }

    void assign(const std::shared_ptr<scheduled_query>& next) {
        if (next->task().query.cost == cost_class::own) return isolate(next);
        give(next, worker_for(next->task().query.cost));
    }

    void isolate(const std::shared_ptr<scheduled_query>& slow) {
        slow->forget_quick_runs();
        give(slow, spawn_worker(std::nullopt));
    }

    void give(const std::shared_ptr<scheduled_query>& next, worker* home) {
        (home != nullptr ? home->queries : without_thread_).push_back(next);
        if (home != nullptr) home->wakeup.notify();
    }

    void watch(worker& each, micros now) {
        if (!each.running) return;
        if (now - each.running_since > stuck_after)
            each.running->report_stuck(each.running_since, readings_.events());
        if (!each.serves || now - each.running_since < limits_of(*each.serves).slow) return;
        // Whatever has blocked this query may block its neighbours too, and finding that out one
        // query at a time would cost a pause for each. So each neighbour gets a thread of its own,
        // and this thread keeps the query that it is in.
        const bool took_rows = each.takes_rows();
        each.serves.reset();
        each.running->forget_quick_runs();
        for (const auto& other : std::exchange(each.queries, {each.running})) {
            if (other != each.running) isolate(other);
        }
        if (took_rows) {
            row_under_way_.reset();
            worker_for(cost_class::tick);
        }
    }

    void work(worker& self) {
        answer found;
        held_lock lock(mutex_);
        // Even the shortest run gets its first readings and one row.
        for (bool first = true; self.serves || !self.queries.empty(); first = false) {
            if (final_reads_at_ && !first) break;
            if (!first && sleep_until(next_due(self), self, lock)) continue;
            do_round(self, found, lock);
            if (!self.serves) rejoin_if_quick(self);
        }
        take_final_readings(self, found, lock);
        self.done = true;
        worker_done_.notify();
    }

    // Returns false, without sleeping, if the time has already come.
    bool sleep_until(micros t, worker& self, held_lock& lock) {
        const micros left = t - elapsed();
        if (left <= micros{}) return false;
        lock.unlock();
        self.wakeup.wait(left);
        lock.lock();
        return true;
    }

    micros next_due(const worker& self) const {
        micros due = self.takes_rows() ? next_row_ : elapsed() + 1h;
        for (const auto& each : self.queries) due = std::min(due, each->due());
        return due;
    }

    void do_round(worker& self, answer& found, held_lock& lock) {
        const instant woke = instant::now();
        const micros now = woke.monotonic - origin_;
        const bool row_due = self.takes_rows() && now >= next_row_;
        if (row_due) row_under_way_ = now;

        std::shared_ptr<scheduled_query> slowest;
        micros longest{};
        // The loop uses an index, because the list can change while a query runs.
        for (std::size_t i = 0; i < self.queries.size(); ++i) {
            const auto next = self.queries[i];
            if (next->due() > now) continue;
            const micros took = run(next, self, found, lock);
            if (took > longest) std::tie(slowest, longest) = std::pair(next, took);
        }
        if (!self.takes_rows()) return;
        if (row_due) {
            readings_.take_row(woke);
            row_under_way_.reset();
            next_row_ = next_multiple(interval_, now);
        }
        if (slowest && !final_reads_at_ && elapsed() - now > std::max<micros>(interval_ / 2, 5ms)) {
            std::erase(self.queries, slowest);
            isolate(slowest);
        }
    }

    micros run(const std::shared_ptr<scheduled_query>& next, worker& self, answer& found,
               held_lock& lock) {
        task& what = next->task();
        found.reset(instant::now(), final_reads_at_.has_value());
        const micros began = found.asked.monotonic - origin_;
        if (what.busy.exchange(true)) {  // The query's probe has not returned.
            next->record_skipped_run(began, readings_.events());
            return {};
        }
        self.running = next;
        self.running_since = began;
        lock.unlock();
        try {
            what.query.read(found);
        } catch (const std::exception& error) {
            found.failed = failure{failure_kind::error, error.what()};
        }
        const micros ended = elapsed();
        lock.lock();
        self.running.reset();
        what.busy = false;

        next->record_run(began, ended, found.failed.has_value(), self.takes_rows(),
                         readings_.events());
        readings_.post(what, found);
        if (readings_.events().take_alarm() && !std::exchange(is_alarm_raised_, true))
            alarm_.notify();
        return ended - began;
    }

    void rejoin_if_quick(worker& self) {
        if (final_reads_at_ || !self.queries.front()->is_quick_again()) return;
        assign(self.queries.front());
        self.queries.clear();
    }

    void take_final_readings(worker& self, answer& found, held_lock& lock) {
        for (const auto& next : query_list(self.queries)) {
            if (!next->task().query.runs_at_end) continue;
            while (sleep_until(*final_reads_at_, self, lock)) continue;
            run(next, self, found, lock);
        }
    }

    const micros origin_;
    const micros interval_;
    std::mutex mutex_;
    latest_readings readings_;
    std::list<std::shared_ptr<worker>> workers_;
    query_list without_thread_;  // These wait until a limit on threads leaves room for them.
    bool lacks_threads_ = false;
    bool has_lacked_threads_ = false;
    wakeup_fd worker_done_;
    wakeup_fd alarm_;
    bool is_alarm_raised_ = false;
    micros next_row_{};
    std::optional<micros> row_under_way_;
    // This is set when the sampler begins to finish.
    std::optional<micros> final_reads_at_;
};

sampler::sampler(micros origin, micros interval, const task_list& tasks)
    : pool_(std::make_shared<worker_pool>(origin, interval)) {
    pool_->add(tasks);
}

sampler::~sampler() { pool_->finish(micros{}); }

void sampler::add(const task_list& tasks) { pool_->add(tasks); }

batch sampler::drain() { return pool_->drain(); }

int sampler::alarm_fd() const { return pool_->alarm_fd(); }

batch sampler::finish(micros linger) { return pool_->finish(linger); }

}  // namespace gpumon
