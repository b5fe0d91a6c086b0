#include "features/collectives/collector/collective_collector.hpp"

#include <algorithm>

#include "base/os/fd.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr micros nccl_search_period = 100ms;
constexpr std::size_t max_nccl_processes = 256;
constexpr int ids_per_process = std::tuple_size_v<decltype(nccl::memory::communicators)>;
// By then, the kernels that ran beside a collective have been reported too.
constexpr micros wait_for_overlapping_kernels = 2s;

// Both periods grow with the run's age, which bounds the file.
micros counting_period(micros age) { return std::max<micros>(5s, age / 20); }
micros settling_period(micros age) { return std::max<micros>(700ms, age / 1000); }

}  // namespace

void collective_collector::open_new_processes() {
    for (const std::string& name : names_in(folder_, nccl::file_prefix)) {
        auto process = nccl_process::open(folder_ + '/' + name, origin_, next_id_);
        if (!process || next_id_ > INT32_MAX - 2 * ids_per_process) continue;
        next_id_ += ids_per_process;
        if (processes_.size() >= max_nccl_processes) {
            processes_.erase(std::ranges::min_element(
                processes_, {}, [](const followed& each) { return each.process->last_call(); }));
        }
        processes_.push_back({std::move(process), -max_record_time});
    }
}

void collective_collector::record_counts(followed& each, micros now, bool must_settle) {
    const micros last = each.process->last_call();
    if (each.settled_call == last) return;
    const bool is_settled = must_settle || now - last >= settling_period(now);
    if (!is_settled && now - each.recorded_at < counting_period(now)) return;
    for (communicator_count& count : each.process->counts(now, is_settled)) {
        out_.add(std::move(count));
        each.recorded_at = now;
        if (is_settled) each.settled_call = last;
    }
}

void collective_collector::record_kernels(std::vector<collective_timer::kernel> kernels,
                                          const window_digest* window) {
    for (collective_timer::kernel& kernel : kernels) {
        for (const followed& each : processes_) {
            if (each.process->pid() == kernel.timed.pid) each.process->identify(kernel);
        }
        const nanos t = kernel.timed.begin;
        if (window != nullptr && (t < window->t || t >= window->t + window->duration)) {
            if (kernel.timed.number == 0) continue;
            kernel.timed.is_at_edge = 1;
        }
        out_.add(kernel.timed);
    }
}

void collective_collector::add(const batch& gathered) {
    for (const gpu_op_definition& each : gathered.all<gpu_op_definition>()) timer_.add(each);
    for (const gpu_op_event& op : gathered.all<gpu_op_event>()) timer_.add(op);
    if (!gathered.all<call_site>().empty()) open_new_processes();
    for (const call_site& named : gathered.all<call_site>()) {
        for (followed& each : processes_) {
            // A name can come after the counts that lack it, and those are then recorded again.
            if (each.process->pid() == named.pid &&
                each.process->name_site(named.site, named.frame))
                each.settled_call.reset();
        }
    }
    if (traces_whole_run_) return;
    for (const window_digest& window : gathered.all<window_digest>()) {
        if (!window.gpu) continue;
        // The next window may have begun already, but not before this one's work has ended.
        const micros end = std::max(window.traced_until, window.t + window.duration);
        record_kernels(timer_.take(end + 100ms, window.gpu), &window);
    }
}

batch collective_collector::collect(micros now, bool is_stalled) {
    if (now >= next_search_) {
        next_search_ = now + nccl_search_period;
        open_new_processes();
    }
    for (followed& each : processes_) {
        each.process->poll(now);
        record_counts(each, now, is_stalled);
    }
    if (traces_whole_run_ && now >= next_release_) {
        next_release_ = now + 500ms;
        record_kernels(timer_.take(now - wait_for_overlapping_kernels));
    }
    return std::exchange(out_, {});
}

batch collective_collector::finish(micros now) {
    open_new_processes();
    for (followed& each : processes_) {
        each.process->poll(now);
        record_counts(each, now, true);
    }
    if (traces_whole_run_) record_kernels(timer_.take(nanos::max()));
    return std::exchange(out_, {});
}

std::optional<collective_collector::last_call> collective_collector::latest_call() const {
    const auto latest = std::ranges::max_element(
        processes_, {}, [](const followed& each) { return each.process->last_call(); });
    if (latest == processes_.end() || latest->process->last_call() == micros{}) return std::nullopt;
    return last_call{latest->process->last_call(), latest->process->last_call_text()};
}

}  // namespace gpumon
