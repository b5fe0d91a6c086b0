#include "features/explain/collector/window_collector.hpp"

#include "base/text/strings.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// After a window's end, our helper processes have this long to send its samples and name its sites.
constexpr micros wait_for_samples = 1200ms;
// The tracer gives up on unfinished work sooner than this, unless its process is stopped.
constexpr micros max_wait_for_ops = 15s;
// The recorder has 2 s to finish.
constexpr micros last_windows_timeout = 1s;
// After this long without a reading of the GPUs' load, they are taken to be working.
constexpr micros load_reading_timeout = 1500ms;
// Utilisation comes in whole percent.
constexpr double least_work = 0.005;

// A host may queue seconds of work in a moment, and then a window that opens because the GPU is
// busy sees no launch. That window stays open for the next launches, which costs the job nothing.
constexpr double min_load_to_wait = 0.5;
constexpr micros max_wait_for_launch = 8s;
// An endless kernel or another job also keeps the GPU busy, and then no launch ever comes.
constexpr int max_empty_waits = 3;
// A window's new end must reach the job and our helpers before the old one has come.
constexpr micros min_notice = 40ms;

}  // namespace

void window_collector::settings::read_variables(const environment& variables) {
    if (const auto folder = variables.get("GPU_MONITOR_KEEP_WINDOWS"); folder && !folder->empty())
        keep_folder = folder;
    const auto length_ms =
        parse_number<int>(variables.get("GPU_MONITOR_RAPID_WINDOWS").value_or(""));
    // Any shorter, and the orders would not fit in the tracer's slots.
    if (length_ms >= 10) schedule.rapid_length = std::chrono::milliseconds{*length_ms};
}

window_collector::window_collector(settings given)
    : settings_(std::move(given)),
      clock_(settings_.origin),
      schedule_(settings_.schedule),
      reducer_(settings_.keep_folder) {}

void window_collector::visit(trace::memory& shared, bool has_ended, micros now) {
    clock_.update(now);
    const int pid = shared.pid;
    const bool is_left_out = shared.has_left_windows || shared.fatal_error.code != 0 ||
                             (shared.is_set_up && shared.problem[0] != '\0');
    has_process_ = has_process_ || !(has_ended || is_left_out);
    has_met_profiler_ = has_met_profiler_ || (shared.has_own_profiler && !settings_.records_ops);

    window_mailbox mailbox(shared, clock_);
    std::vector<std::optional<window_report>> reports;
    for (const ordered_window& window : windows_) {
        mailbox.order(window.number, window.contents.times(), schedule_.min_rest());
        reports.push_back(mailbox.report_on(window.number));
    }
    // This is read after the reports, so that it includes the drops of a window that is over.
    const std::uint64_t dropped = shared.dropped;
    if (!dropped_.contains(pid)) newest_process_at_ = now;
    const bool has_dropped = std::exchange(dropped_[pid], dropped) < dropped;
    for (std::size_t i = 0; i < reports.size(); ++i) {
        if (reports[i] && has_dropped) windows_[i].contents.records_dropped(pid);
        if (reports[i]) windows_[i].contents.set_report(pid, *reports[i]);
    }
    for (const auto& [call, site] : mailbox.take_calls()) {
        for (ordered_window& window : windows_) window.contents.add(call, site);
    }
    if (!has_ended) {
        ended_.erase(pid);
        return;
    }
    had_willing_process_ = had_willing_process_ || !is_left_out;
    ended_.insert(pid);
    for (ordered_window& window : windows_) window.contents.process_ended(pid);
}

void window_collector::watch_load(const row& sample, const std::vector<device>& gpus) {
    meters_.resize(gpus.size());
    std::optional<double> most;
    for (std::size_t slot = 0; slot < std::min(gpus.size(), sample.gpus.size()); ++slot)
        most = std::max(most, meters_[slot].add(sample.gpus[slot], sample.t, gpus[slot]));
    if (most) last_load_reading_ = sample.t;
    last_load_ = most.value_or(0);
    if (most >= least_work) schedule_.saw_work(sample.t);
    for (ordered_window& window : windows_) {
        const window_notice& times = window.contents.times();
        if (!most || sample.t < times.begin || sample.t > times.end) continue;
        window.sensed_work += *most;
        ++window.rows;
    }
}

void window_collector::take(batch& gathered, const std::vector<device>& gpus) {
    gpu_indices_.clear();
    for (const device& gpu : gpus) gpu_indices_.push_back(gpu.index);
    for (const row& sample : gathered.all<row>()) watch_load(sample, gpus);
    for (const gpu_op_definition& each : gathered.all<gpu_op_definition>())
        definitions_.emplace(each.id, each);
    for (const call_site& each : gathered.all<call_site>())
        sites_[each.pid][each.site] = each.frame;
    for (ordered_window& window : windows_) window.contents.add(gathered);

    gathered.all<call_site>().clear();
    gathered.all<window_sample>().clear();
    if (!settings_.records_ops) gathered.all<gpu_op_event>().clear();
    if (!settings_.records_counters) gathered.all<counter_sample>().clear();
}

void window_collector::forget_ended_processes() {
    for (const int pid : std::exchange(ended_, {})) {
        sites_.erase(pid);
        dropped_.erase(pid);
    }
}

void window_collector::reduce_oldest() {
    ordered_window& oldest = windows_.front();
    in_reducer_ = {oldest.as_ordered, oldest.sensed_work / std::max(oldest.rows, 1),
                   oldest.was_full};
    reducer_.start(std::move(oldest.contents), sites_, definitions_, gpu_indices_);
    windows_.pop_front();
}

void window_collector::take_reduced(batch& out, micros timeout) {
    const auto reduced = reducer_.take(timeout);
    if (!reduced) return;
    const std::vector<window_digest>& digests = reduced->kept.all<window_digest>();
    has_digest_ = has_digest_ || !digests.empty();
    schedule_.add_result(in_reducer_.times, {judge_.judge(digests, in_reducer_.sensed_work),
                                             reduced->bytes, in_reducer_.was_full});
    reduced->kept.for_each([&](const auto& record) { out.add(record); });
}

// Ranks with a recording each never wait, because their windows must be open at the same moments.
bool window_collector::should_wait(const ordered_window& window, micros now) const {
    const window_notice& times = window.as_ordered;
    return !window.contents.has_waited() && !settings_.schedule.has_other_ranks &&
           !settings_.schedule.rapid_length && empty_waits_ < max_empty_waits &&
           now >= (times.begin + times.end) / 2 && now + min_notice < times.end &&
           last_load_ >= min_load_to_wait && window.contents.is_empty() &&
           window.contents.is_open_in_a_process();
}

// Returns the notice for our helpers, if the window is to end at another time than they know.
std::optional<window_notice> window_collector::move_end(ordered_window& window, micros now) {
    window_notice moved = window.contents.times();
    if (now >= moved.end) return std::nullopt;
    const auto fed_from = window.contents.fed_from();
    if (fed_from) empty_waits_ = 0;
    if (window.contents.is_full() && !std::exchange(window.was_full, true)) {
        moved.end = now;
    } else if (should_wait(window, now)) {
        window.is_waiting = true;
        ++empty_waits_;
        window.contents.begin_wait();
        moved.end = now + max_wait_for_launch;
        moved.has_counters = false;
    } else if (window.is_waiting && fed_from) {
        window.is_waiting = false;
        moved.end = std::max(
            now, floor_micros(*fed_from) + window.as_ordered.end - window.as_ordered.begin);
    } else if (window.is_waiting &&
               (newest_process_at_ > moved.begin || !window.contents.is_open_in_a_process())) {
        // A process that started later cannot join this window, so the next must not be held up.
        window.is_waiting = moved.has_counters = false;
        moved.end = now;
    } else {
        return std::nullopt;
    }
    window.contents.end_at(moved.end);
    if (window.contents.has_waited()) schedule_.move_last_end(moved.end);
    return moved;
}

batch window_collector::advance(micros now, std::vector<window_notice>& notices) {
    batch out;
    take_reduced(out, {});
    if (windows_.empty()) forget_ended_processes();
    if (!windows_.empty() && !reducer_.is_busy()) {
        const open_window& oldest = windows_.front().contents;
        if (now >=
            oldest.times().end + (oldest.has_all_ops() ? wait_for_samples : max_wait_for_ops))
            reduce_oldest();
    }
    for (ordered_window& window : windows_) {
        if (const auto moved = move_end(window, now)) notices.push_back(*moved);
    }

    if (!std::exchange(has_process_, false) || has_met_profiler_) return out;
    if (now - last_load_reading_ > load_reading_timeout) schedule_.saw_work(now);
    if (const auto times = schedule_.next(now)) {
        windows_.push_back({++windows_ordered_, *times, open_window(*times)});
        notices.push_back(*times);
    }
    return out;
}

batch window_collector::finish(micros now) {
    batch out;
    const micros deadline = monotonic_now() + last_windows_timeout;
    take_reduced(out, last_windows_timeout);
    while (!reducer_.is_busy() && !windows_.empty()) {
        reduce_oldest();
        take_reduced(out, deadline - monotonic_now());
    }
    if (reducer_.is_busy()) {
        out.add(
            event{now, event_kind::gap, "--explain had no time left to reduce its last window"});
    } else if (had_willing_process_ && !has_met_profiler_ && !has_digest_) {
        out.add(event{now, event_kind::gap,
                      "--explain saw no work: none ended in a window, and the first opens about "
                      "half a second after the GPU starts working; --trace misses none"});
    }
    return out;
}

}  // namespace gpumon
