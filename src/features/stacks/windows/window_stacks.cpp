#include "features/stacks/windows/window_stacks.hpp"

#include <algorithm>
#include <cerrno>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// The tracer takes a moment to notice that a window has ended.
constexpr micros window_overrun = 50ms;
// The recorder closes a window 1.2 s after its end.
constexpr micros max_wait_for_lines = 800ms;
constexpr micros prompt_naming_period = 40ms;
constexpr micros line_polling_period = 20ms;
// A traced process may be too new to be among the job's processes, or may never be among them.
constexpr int tries_to_open_traced = 20;
constexpr std::size_t max_traced_stacks = 64;
constexpr std::size_t max_reported_problems = 8;
constexpr const char* no_lines_text = "a process's calls to CUDA get no lines: ";

}  // namespace

window_stacks::window_stacks(micros origin, reader_context& context, job_processes& processes)
    : origin_(origin),
      context_(context),
      processes_(processes),
      queue_(context.frames, context.folders) {}

void window_stacks::set_traced(const std::vector<pid_t>& pids) {
    tries_left_.clear();
    for (const pid_t pid : pids) tries_left_[pid] = tries_to_open_traced;
}

void window_stacks::announce(const window_notice& notice) {
    // No tick ends a window in which there was no process to read.
    if (traced_.empty())
        std::erase_if(windows_, [&](const auto& each) { return each.second < elapsed(); });
    windows_[notice.begin] = notice.end;
    next_tick_ = std::min(next_tick_, notice.begin);
}

void window_stacks::report_once(const std::string& problem, batch& out) {
    if (reported_.size() < max_reported_problems && reported_.insert(problem).second)
        out.add(event{elapsed(), event_kind::gap, problem});
}

void window_stacks::open(const followed_process& process, batch& out) {
    const pid_t pid = process.stat.pid;
    const auto own_pid =
        static_cast<pid_t>(id_in_own_namespace(formatted("/proc/{}", pid)).value_or(pid));
    if (!tries_left_.contains(own_pid)) return;
    unique_fd file = context_.access.open_memory(pid);
    if (!file) {
        if (errno == EACCES || errno == EPERM)
            report_once(no_lines_text + explain_refusal(errno, context_.access.scope()), out);
        return;
    }
    auto memory = std::make_unique<process_memory>(pid, std::move(file));
    const auto table = find_site_table(*memory);
    if (!table) return;
    traced_stacks& opened =
        traced_.try_emplace(pid, std::move(memory), *table, origin_, context_.access, queue_)
            .first->second;
    if (is_prompt_) opened.acknowledge_native_sites();
    // A forked child has a copy of its parent's table.
    if (!opened.refresh() || opened.sites().pid() != own_pid) traced_.erase(pid);
}

void window_stacks::follow(batch& out) {
    for (auto next = traced_.begin(); next != traced_.end();)
        next = next->second.refresh() ? std::next(next) : traced_.erase(next);
    bool is_one_missing = false;
    for (auto& [own_pid, tries] : tries_left_) {
        const bool is_open = std::ranges::any_of(traced_, [pid = own_pid](const auto& each) {
            return each.second.sites().pid() == pid;
        });
        if (is_open || tries == 0) continue;
        --tries;
        is_one_missing = true;
    }
    for (const auto& [pid, process] : processes_.all()) {
        if (is_one_missing && !traced_.contains(pid) && traced_.size() < max_traced_stacks)
            open(process, out);
        if (traced_.contains(pid) && traced_.at(pid).sites().is_python() && process.facts.problem)
            report_once(no_lines_text + *process.facts.problem, out);
    }
    // In a window, the ticks do this a little at a time.
    if (is_in_window(elapsed())) return;
    if (queue_.is_empty()) names_due_ = elapsed() + max_wait_for_lines;
    name_all_sites(out);
}

python_reader* window_stacks::python_of(pid_t pid) const {
    const auto found = processes_.all().find(pid);
    return found == processes_.all().end() ? nullptr : found->second.python.get();
}

void window_stacks::name_all_sites(batch& out) {
    for (auto& [pid, process] : traced_) {
        while (process.refresh() && process.name_sites(python_of(pid), out)) continue;
    }
}

bool window_stacks::name_new_sites(batch& out) {
    next_naming_ = elapsed() + prompt_naming_period;
    if (!is_in_window(elapsed())) {
        if (queue_.is_empty()) names_due_ = elapsed() + max_wait_for_lines;
        name_all_sites(out);
    }
    return !out.all<call_site>().empty();
}

void window_stacks::sample(batch& out) {
    for (auto& [pid, process] : traced_) {
        if (!process.refresh()) continue;
        process.name_sites(python_of(pid), out);
        process.sample(python_of(pid), out);
        if (const std::string problem = process.sampling_problem(); !problem.empty())
            report_once(
                "--explain cannot tell what a native thread did between its CUDA calls: " + problem,
                out);
    }
}

micros window_stacks::next_tick() const {
    if (!queue_.is_empty()) return next_tick_;
    if (windows_.empty() || traced_.empty()) return micros::max();
    return std::max(next_tick_, windows_.begin()->first);
}

bool window_stacks::tick(batch& out) {
    const micros began = elapsed();
    const bool has_window_ended =
        is_in_window(began) && began >= windows_.begin()->second + window_overrun;
    if (is_in_window(began) && !has_window_ended) {
        sample(out);
        // Evenly spaced samples could fall on the same part of a loop every time. And however many
        // processes there are, we rest for as long as we have worked.
        const micros::rep mean = micros{window_sample_period}.count();
        const micros interval{std::uniform_int_distribution(mean / 2, mean * 3 / 2)(jitter_)};
        next_tick_ = began + std::max(interval, 2 * (elapsed() - began));
        return false;
    }
    if (has_window_ended) {
        names_due_ = windows_.begin()->second + max_wait_for_lines;
        windows_.erase(windows_.begin());
        name_all_sites(out);
        for (auto& [pid, process] : traced_) process.end_window();
    }
    const std::size_t before = out.size();
    queue_.release(began >= names_due_, out);
    next_tick_ = began + (began < names_due_ ? line_polling_period : 10 * line_polling_period);
    if (!windows_.empty()) next_tick_ = std::min(next_tick_, windows_.begin()->first);
    return has_window_ended || out.size() > before;
}

void window_stacks::finish(micros deadline, batch& out) {
    name_all_sites(out);
    queue_.finish(origin_ + deadline, out);
}

}  // namespace gpumon
