#include "collect/sampler/sampler.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "base/os/thread.hpp"
#include "collect/sampler/latest_readings.hpp"
#include "collect/sampler/scheduled_query.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// A healthy driver can hold a call for a second while a job makes or drops its context, so a call
// is moved out of the way long before it is called stuck.
constexpr micros stuck_after = 2s;
constexpr micros finish_timeout = 500ms;

}  // namespace

using duty_list = std::vector<std::shared_ptr<scheduled_query>>;

struct worker {
    std::optional<lane> serves;  // none: it has one duty, which is kept apart from its lane
    duty_list duties;
    std::shared_ptr<scheduled_query> running;
    micros running_since{};
    bool done = false;
    wakeup_fd bell;
    std::thread thread;

    bool takes_rows() const { return serves == lane::tick; }
};

// Shared with the threads, which may outlive the sampler. One mutex guards all of it, and is never
// held during a query.
class sampler::worker_pool : public std::enable_shared_from_this<worker_pool> {
public:
    worker_pool(micros origin, micros interval)
        : origin_(origin), interval_(interval), board_(origin, interval) {}

    void add(const task_list& tasks) {
        const std::lock_guard lock(mutex_);
        worker_for(lane::tick);
        for (const auto& next : tasks) assign(std::make_shared<scheduled_query>(next));
    }

    int alarm_fd() const { return alarm_.fd(); }

    batch drain() {
        const std::lock_guard lock(mutex_);
        if (std::exchange(alarm_rung_, false)) alarm_.wait(micros{});
        const micros now = elapsed();
        for (auto each = workers_.begin(); each != workers_.end();) {
            if ((*each)->done) {
                (*each)->thread.join();
                each = workers_.erase(each);
            } else {
                watch(**each++, now);
            }
        }
        return board_.drain(row_under_way_.value_or(now));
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
        for (const auto& each : workers_) each->bell.notify();
        while (std::any_of(workers_.begin(), workers_.end(), worth_waiting_for) &&
               elapsed() < deadline) {
            lock.unlock();
            worker_done_.wait(deadline - elapsed());
            lock.lock();
        }
        for (const auto& each : workers_) {
            if (each->running) each->running->report_stuck(each->running_since, board_.events());
            each->done ? each->thread.join() : each->thread.detach();
        }
        workers_.clear();
        board_.close(stopped);
        return board_.drain(elapsed());
    }

private:
    using held_lock = std::unique_lock<std::mutex>;

    micros elapsed() const { return monotonic_now() - origin_; }

    worker& spawn_worker(std::optional<lane> serves) {
        const auto hired = std::make_shared<worker>();
        hired->serves = serves;
        hired->thread =
            start_quiet_thread([self = shared_from_this(), hired] { self->work(*hired); });
        return *workers_.emplace_back(hired);
    }

    worker& worker_for(lane which) {
        const auto found = std::find_if(workers_.begin(), workers_.end(),
                                        [&](const auto& each) { return each->serves == which; });
        return found != workers_.end() ? **found : spawn_worker(which);
    }

    void assign(const std::shared_ptr<scheduled_query>& next) {
        if (next->task().query.lane == lane::own) return set_apart(next);
        worker& home = worker_for(next->task().query.lane);
        home.duties.push_back(next);
        home.bell.notify();
    }

    void set_apart(const std::shared_ptr<scheduled_query>& slow) {
        slow->forget_quick_runs();
        spawn_worker(std::nullopt).duties = {slow};
    }

    void watch(worker& each, micros now) {
        if (!each.running) return;
        if (now - each.running_since > stuck_after)
            each.running->report_stuck(each.running_since, board_.events());
        if (!each.serves || now - each.running_since < limits_of(*each.serves).slow) return;
        // Whatever stopped this call may stop its neighbours, and finding that out one by one would
        // take a pause each. The thread keeps the call that it is in.
        const bool took_rows = each.takes_rows();
        each.serves.reset();
        each.running->forget_quick_runs();
        for (const auto& other : std::exchange(each.duties, {each.running})) {
            if (other != each.running) set_apart(other);
        }
        if (took_rows) {
            row_under_way_.reset();
            worker_for(lane::tick);
        }
    }

    void work(worker& me) {
        answer found;
        held_lock lock(mutex_);
        // Even the shortest run gets its first readings and one row.
        for (bool first = true; me.serves || !me.duties.empty(); first = false) {
            if (final_reads_at_ && !first) break;
            if (!first && sleep_until(next_due(me), me, lock)) continue;
            do_round(me, found, lock);
            if (!me.serves) rejoin_if_quick(me);
        }
        take_final_readings(me, found, lock);
        me.done = true;
        worker_done_.notify();
    }

    // False if the time has already come.
    bool sleep_until(micros t, const worker& me, held_lock& lock) {
        const micros left = t - elapsed();
        if (left <= micros{}) return false;
        lock.unlock();
        me.bell.wait(left);
        lock.lock();
        return true;
    }

    micros next_due(const worker& me) const {
        micros due = me.takes_rows() ? next_row_ : elapsed() + 1h;
        for (const auto& each : me.duties) due = std::min(due, each->due());
        return due;
    }

    void do_round(worker& me, answer& found, held_lock& lock) {
        const instant woke = instant::now();
        const micros now = woke.monotonic - origin_;
        const bool row_due = me.takes_rows() && now >= next_row_;
        if (row_due) row_under_way_ = now;

        std::shared_ptr<scheduled_query> slowest;
        micros longest{};
        for (std::size_t i = 0; i < me.duties.size(); ++i) {  // the list can change during a run
            const auto next = me.duties[i];
            if (next->due() > now) continue;
            const micros took = run(next, me, found, lock);
            if (took > longest) std::tie(slowest, longest) = std::pair(next, took);
        }
        if (!me.takes_rows()) return;
        if (row_due) {
            board_.take_row(woke);
            row_under_way_.reset();
            next_row_ = next_multiple(interval_, now);
        }
        if (slowest && !final_reads_at_ && elapsed() - now > std::max<micros>(interval_ / 2, 5ms)) {
            std::erase(me.duties, slowest);
            set_apart(slowest);
        }
    }

    micros run(const std::shared_ptr<scheduled_query>& next, worker& me, answer& found,
               held_lock& lock) {
        task& what = next->task();
        found.reset(instant::now(), final_reads_at_.has_value());
        const micros began = found.asked.monotonic - origin_;
        if (what.busy.exchange(true)) {  // its trial has not returned
            next->record_skipped_run(began, board_.events());
            return {};
        }
        me.running = next;
        me.running_since = began;
        lock.unlock();
        try {
            what.query.read(found);
        } catch (const std::exception& error) {
            found.failed = failure{failure::kind::error, error.what()};
        }
        const micros ended = elapsed();
        lock.lock();
        me.running.reset();
        what.busy = false;

        next->record_run(began, ended, found.failed.has_value(), me.takes_rows(), board_.events());
        board_.post(what, found);
        if (board_.events().take_alarm() && !std::exchange(alarm_rung_, true)) alarm_.notify();
        return ended - began;
    }

    void rejoin_if_quick(worker& me) {
        if (final_reads_at_ || !me.duties.front()->is_quick_again()) return;
        assign(me.duties.front());
        me.duties.clear();
    }

    void take_final_readings(worker& me, answer& found, held_lock& lock) {
        for (const auto& next : duty_list(me.duties)) {
            if (!next->task().query.runs_at_end) continue;
            while (sleep_until(*final_reads_at_, me, lock)) continue;
            run(next, me, found, lock);
        }
    }

    const micros origin_;
    const micros interval_;
    std::mutex mutex_;
    latest_readings board_;
    std::list<std::shared_ptr<worker>> workers_;
    wakeup_fd worker_done_;
    wakeup_fd alarm_;
    bool alarm_rung_ = false;
    micros next_row_{};
    std::optional<micros> row_under_way_;
    std::optional<micros> final_reads_at_;  // set once we are finishing
};

sampler::sampler(micros origin, micros interval, const task_list& tasks)
    : crew_(std::make_shared<worker_pool>(origin, interval)) {
    crew_->add(tasks);
}

sampler::~sampler() { crew_->finish(micros{}); }

void sampler::add(const task_list& tasks) { crew_->add(tasks); }

batch sampler::drain() { return crew_->drain(); }

int sampler::alarm_fd() const { return crew_->alarm_fd(); }

batch sampler::finish(micros linger) { return crew_->finish(linger); }

}  // namespace gpumon
