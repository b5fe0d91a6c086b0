#include "collect/providers/process_queries.hpp"
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

// This many names show that the card is shared, without filling the recording when the card is
// busy.
constexpr std::size_t max_strangers_named = 32;

class job_memory_reader {
public:
    job_memory_reader(int index, process_lister list, const source_settings& settings)
        : index_(index),
          list_(std::move(list)),
          job_(settings.job),
          is_watched_(settings.is_watched) {}

    void operator()(answer& out) {
        std::vector<gpu_process> processes;
        if ((job_->root() == 0 && !is_watched_) || (out.failed = list_(processes))) return;
        if (!is_watched_) return sort_out(processes, out);
        for (const auto& process : processes)
            out.add(
                gpu_user{out.asked.monotonic, 0, process.pid, process.used_bytes.value_or(NAN)});
    }

private:
    void sort_out(const std::vector<gpu_process>& processes, answer& out) {
        double held = 0;
        double listed = 0;
        const char* unknown_because = nullptr;
        std::vector<gpu_process> unseen;
        for (const auto& process : processes) {
            listed += process.used_bytes.value_or(0);
            const auto ours = job_->owns(process.pid);
            // Where /proc hides other users' processes, the kernel still admits that they exist.
            if (!ours && (process.pid == 0 || getpgid(process.pid) < 0)) {
                unseen.push_back(process);
            } else if (ours.value_or(false) || turns_out_ours(process, out)) {
                if (job_pids_.insert(process.pid).second) {
                    out.add(gpu_user{out.asked.monotonic, 0, process.pid,
                                     process.used_bytes.value_or(NAN)});
                }
                held += process.used_bytes.value_or(0);
                if (!process.used_bytes) unknown_because = "the driver does not say";
            }
        }
        // Once the driver has listed a process of the job, we know that its pids are those of our
        // namespace.
        if (job_pids_.empty() && siblings_.empty() && unknown_.empty() && !unseen.empty()) {
            unknown_because =
                "the driver lists process ids that are not visible here, as it does "
                "in a container; start the container with --pid=host";
        } else {
            for (const auto& process : unseen) {
                if (!is_known(process.pid)) name_stranger(process, out);
            }
        }
        if (std::any_of(processes.begin(), processes.end(),
                        [&](const gpu_process& each) { return unknown_.contains(each.pid); })) {
            unknown_because =
                "a daemon starts the job's processes, so we cannot tell which they are";
        }
        for (std::set<pid_t>* known : {&job_pids_, &siblings_, &unknown_}) {
            if (known->size() > 4096) known->erase(known->begin());
        }

        if (unknown_because != nullptr) {
            out.missing.emplace_back(metric::job_memory,
                                     failure{failure_kind::refused, unknown_because});
        } else {
            out.put(metric::job_memory, held);
            if (std::exchange(foreign_bytes_, listed - held) != listed - held)
                out.add(foreign_memory{out.asked.monotonic, 0, listed - held});
        }
    }

    bool is_known(pid_t pid) const {
        return job_pids_.contains(pid) || siblings_.contains(pid) || unknown_.contains(pid);
    }

    bool turns_out_ours(const gpu_process& process, answer& out) {
        if (strangers_.contains(process.pid) || siblings_.contains(process.pid) ||
            unknown_.contains(process.pid))
            return false;
        const auto kinship = job_->judge_by_environment(process.pid);
        if (kinship == process_tree::kinship::stranger) name_stranger(process, out);
        if (kinship == process_tree::kinship::sibling && siblings_.empty()) {
            out.events.push_back(
                {{},
                 event_kind::other_rank,
                 formatted("GPU {} is also used by another rank, whose work is in the readings "
                           "too; a report on all ranks counts it once",
                           index_),
                 index_});
        }
        if (kinship == process_tree::kinship::sibling) siblings_.insert(process.pid);
        if (kinship == process_tree::kinship::unknown) unknown_.insert(process.pid);
        return kinship == process_tree::kinship::ours;
    }

    void name_stranger(const gpu_process& process, answer& out) {
        // A process that draws, such as a desktop's compositor, is not reported as a rival.
        if (process.draws || process.pid == 0) return;
        if (strangers_.size() >= max_strangers_named || !strangers_.insert(process.pid).second) {
            return;
        }
        const auto stat = job_->stat(process.pid);
        const std::string text =
            formatted("GPU {} is shared with process {} ({}{}), whose work is in the readings too",
                      index_, process.pid, stat ? stat->name : "hidden",
                      process.used_bytes ? ", " + si_text(*process.used_bytes, "B") : "");
        out.events.push_back({{}, event_kind::stranger, text, index_, process.pid});
    }

    int index_;
    process_lister list_;
    std::shared_ptr<process_tree> job_;
    bool is_watched_;
    std::optional<double> foreign_bytes_;  // as last sent
    // Processes are remembered, because the driver goes on listing a process while it exits.
    std::set<pid_t> job_pids_;
    std::set<pid_t> siblings_;
    std::set<pid_t> strangers_;
    std::set<pid_t> unknown_;  // those that a daemon may have started for the job
};

}  // namespace

std::vector<std::string> user_names(const process_lister& list) {
    std::vector<gpu_process> processes;
    list(processes);
    std::vector<std::string> names;
    for (const gpu_process& process : processes) {
        const auto stat = procfs{}.stat(process.pid);
        if (!process.draws && names.size() < 8)
            names.push_back(formatted("{} ({})", process.pid, stat ? stat->name : "hidden"));
    }
    return names;
}

query job_memory_query(int gpu_index, const process_lister& list, const source_settings& settings) {
    const auto probe = [list](answer& out) {
        std::vector<gpu_process> processes;
        out.failed = list(processes);
    };
    return {.name = "the process list",
            .metrics = settings.choice.metrics & metric_set{metric::job_memory},
            .cost = cost_class::background,
            .period = settings.period_of(metric::job_memory),
            .read = job_memory_reader(gpu_index, list, settings),
            .probe = probe,
            .first_period = std::max<micros>(settings.interval, std::chrono::milliseconds{100})};
}

query unrecorded_use_query(int gpu_index, const process_lister& list,
                           const source_settings& settings) {
    auto read = [gpu_index, list, job = settings.job, has_reported = false](answer& out) mutable {
        std::vector<gpu_process> processes;
        if (has_reported || list(processes)) return;
        has_reported = std::any_of(
            processes.begin(), processes.end(),
            [&](const gpu_process& process) { return job->owns(process.pid).value_or(false); });
        if (!has_reported) return;
        const std::string text = formatted(
            "the job is using GPU {}, which is not being recorded; run with -g ALL", gpu_index);
        out.events.push_back({{}, event_kind::other_gpu, text, gpu_index});
    };
    return {.name = formatted("the process list of GPU {}", gpu_index),
            .metrics = {},
            .cost = cost_class::background,
            .period = settings.period_of(metric::job_memory),
            .read = std::move(read)};
}

}  // namespace gpumon
