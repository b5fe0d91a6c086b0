#include "collect/providers/host/host_source.hpp"

#include <unistd.h>

#include <algorithm>

#include "collect/providers/host/cpu_meter.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// The kernel adds up other processes' CPU time at its ticks, every 1 to 10 ms.
constexpr micros shortest_period = 50ms;
// A process takes about 15 us to read, so this holds a large tree to 1% of a core.
constexpr micros pause_per_process = 1500us;

// /proc counts in steps of 10 ms, a tenth of a row. The process's own clock is exact.
void refine_cpu_time(process_stat& process) {
    // This is the id that clock_getcpuclockid would give, without its extra system call. If the
    // process has gone, the clock reads as zero.
    const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(process.pid) << 3U | 2U);
    process.cpu = std::max(process.cpu, read_clock(clock));
}

class host_reader {
public:
    explicit host_reader(std::shared_ptr<process_tree> job) : job_(std::move(job)) {}

    void operator()(answer& out) {
        const micros now = out.asked.monotonic;
        if (now < next_look_) return;
        std::vector<process_stat> processes = job_->members(now);
        const pid_t root = job_->root();
        double rss = 0;
        double vsize = 0;
        for (auto& process : processes) {
            refine_cpu_time(process);
            rss += static_cast<double>(process.rss_bytes);
            if (process.pid == root) vsize = static_cast<double>(process.vsize_bytes);
        }
        const auto count = static_cast<micros::rep>(processes.size());
        next_look_ = now + std::min<micros>(pause_per_process * count, about(metric::cpu).period);

        const auto used = cpu_.advance(processes);
        const micros span = now - std::exchange(last_look_, now);
        if (vsize == 0) {  // it is exiting, and has let go of its memory
            out.missing.emplace_back(metric::vsize, failure{failure_kind::refused, {}});
        } else {
            out.put(metric::vsize, vsize);
        }
        if (rss == 0) return;
        out.put(metric::rss, rss);
        if (used) out.put(metric::cpu, cores(*used, span));
    }

private:
    // A worker that is found late brings all its CPU time at once. What the machine cannot have
    // done in one span is carried into the next, so that the mean stays true.
    double cores(micros used, micros span) {
        backlog_ += used;
        const micros shown = std::min(backlog_, span * machine_cores_);
        backlog_ -= shown;
        return to_seconds(shown) / to_seconds(span);
    }

    std::shared_ptr<process_tree> job_;
    cpu_meter cpu_;
    long machine_cores_ = std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
    micros backlog_{};
    micros last_look_{};
    micros next_look_{};
};

}  // namespace

query host_query(const source_settings& settings) {
    return {
        .name = "the job's processes",
        .metrics = settings.choice.metrics & metric_set{metric::vsize, metric::cpu, metric::rss},
        .period = std::max(settings.interval, shortest_period),
        .read = host_reader(settings.job)};
}

}  // namespace gpumon
