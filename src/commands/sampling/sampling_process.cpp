#include "commands/sampling/sampling_process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <future>

#include "base/os/signal_name.hpp"
#include "base/os/thread.hpp"
#include "base/text/format.hpp"
#include "collect/providers/host/host_source.hpp"
#include "collect/sampler/cadence.hpp"
#include "collect/sampler/sampler.hpp"
#include "features/counters/collector/window_samplers.hpp"
#include "features/node_energy/collector/node_meter.hpp"
#include "pipeline/batch_codec.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// A batch leaves just after a row, so that the row is in it and the caches are still warm.
constexpr micros batch_offset = 3ms;
// Batches are a fifth of the cost of `--metrics basic`, which is chosen for being cheap.
constexpr micros basic_batch_period = 900ms;

class sampling_service {
public:
    sampling_service(const sampling_request& request, packet_link& link)
        : request_(request), link_(link) {}

    // Exits without cleaning up, because a thread may be stuck in the driver.
    [[noreturn]] void run() {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        // The counters find their GPUs by UUID, so none may be hidden.
        unsetenv("CUDA_VISIBLE_DEVICES");
        // This process must not be traced as part of a job.
        unsetenv("CUDA_INJECTION64_PATH");
        if (!request_.host_only) begin_discovery();
        if (!request_.is_watched) node_energy_ = node_energy_query();
        while (link_.is_open()) {
            std::array fds{input_on(link_.fd()), input_on(pending_.valid() ? discovered_.fd() : -1),
                           input_on(sampler_ ? sampler_->alarm_fd() : -1)};
            wait_for_input(fds, sampler_ ? std::optional(next_batch_ - elapsed()) : std::nullopt);
            if (fds[1].revents != 0) take_discovery();
            if (fds[0].revents != 0) {
                while (const auto order = link_.receive()) handle_packet(*order);
            }
            if (sampler_ && (fds[2].revents != 0 || elapsed() >= next_batch_)) send_batch();
        }
        _exit(0);
    }

private:
    micros elapsed() const { return monotonic_now() - origin_; }

    micros batch_period() const {
        // Windows open when the rows show work, and a short job cannot wait long for that.
        if (request_.has_windows) return 100ms;
        return request_.choice.is_basic() && !request_.is_watched ? basic_batch_period
                                                                  : sampling_process::batch_period;
    }

    void begin_discovery() {
        const auto promise = std::make_shared<std::promise<discovery>>();
        pending_ = promise->get_future();
        std::thread discovering = start_thread_or_run([this, promise] {
            promise->set_value(discover(request_, tree_));
            discovered_.notify();
        });
        if (discovering.joinable()) discovering.detach();
    }

    void take_discovery() {
        discovery result = pending_.get();
        link_.send(tag::found, json_line(result.found));
        tasks_ = std::move(result.tasks);
        gpus_ = std::move(result.found.gpus);
        if (!sampler_) return;
        sampler_->add(affordable_tasks());
        prepare_windows();
    }

    // With --counters, the windows get that flag's samples.
    void prepare_windows() {
        if (request_.has_windows && request_.counts_in_windows && !request_.counters_hz &&
            !saves_threads_)
            windows_.emplace(gpus_, origin_, request_.variables);
    }

    batch drain() {
        batch gathered = sampler_->drain();
        if (windows_) windows_->add_to(gathered);
        return gathered;
    }

    task_list affordable_tasks() const {
        task_list tasks = tasks_;
        std::erase_if(tasks, [&](const auto& each) {
            return saves_threads_ && each->query.cost != cost_class::tick;
        });
        return tasks;
    }

    void handle_packet(const packet& order) {
        if (order.tag == tag::start) {
            const auto start = from_json_text<job_start>(order.body);
            origin_ = start.monotonic;
            saves_threads_ = start.saves_threads;
            task_list tasks = affordable_tasks();
            if (start.job.pid != 0) {
                tree_->follow(start.job);
                tasks.push_back(
                    make_task(host_query({request_.interval, request_.choice, tree_},
                                         start.is_new ? std::optional(origin_) : std::nullopt)));
            }
            if (node_energy_) tasks.push_back(make_task(*node_energy_));
            sampler_.emplace(origin_, request_.interval, tasks);
            // The first batch leaves early, so that the first row shows at once.
            next_batch_ = elapsed() + 20ms;
            prepare_windows();
        } else if (order.tag == tag::window && windows_) {
            windows_->announce(from_json_text<window_notice>(order.body));
        } else if (order.tag == tag::stop && sampler_) {
            if (windows_) windows_->stop();
            // What has been gathered is sent first, in case the final readings crash.
            link_.send(tag::batch, encode_batch(drain()));
            const auto linger = from_json_text<micros>(order.body);
            link_.send(tag::last_batch, encode_batch(sampler_->finish(linger)));
            _exit(0);
        }
    }

    void send_batch() {
        link_.send(tag::batch, encode_batch(drain()));
        next_batch_ = next_multiple(batch_period(), elapsed()) + batch_offset;
    }

    const sampling_request& request_;
    packet_link& link_;
    std::shared_ptr<process_tree> tree_ = std::make_shared<process_tree>();
    wakeup_fd discovered_;
    std::future<discovery> pending_;
    task_list tasks_;
    std::optional<query> node_energy_;
    bool saves_threads_ = false;
    std::vector<device> gpus_;
    std::optional<sampler> sampler_;
    std::optional<window_samplers> windows_;
    micros origin_{};
    micros next_batch_{};
};

}  // namespace

sampling_process::sampling_process(const sampling_request& request)
    : process_({.name = "gpu_monitor:smp"},
               [&](packet_link& link) { sampling_service(request, link).run(); }) {}

void sampling_process::start(const job_start& start) { link().send(tag::start, json_line(start)); }

void sampling_process::stop(micros linger) { link().send(tag::stop, json_line(linger)); }

std::string sampling_process::end() {
    const bool answered = !link().is_open();
    const auto status = process_.end(answered ? 100ms : 0ms);
    if (!answered || !status) return "stopped answering";
    if (WIFSIGNALED(*status)) return "was killed by " + signal_name(WTERMSIG(*status));
    return formatted("exited with status {}", WEXITSTATUS(*status));
}

inventory survey_gpus(micros timeout, const std::optional<std::string>& gpus) {
    sampling_request everything;
    everything.gpus = gpus;
    everything.variables = environment::current();
    everything.choice.metrics = metric_set::up_to(tier::by_name);
    sampling_process process(everything);
    if (const auto answer = process.link().receive_by(monotonic_now() + timeout)) {
        return from_json_text<inventory>(answer->body);
    }
    inventory none;
    none.problem = "the process that calls the GPU driver " + process.end();
    return none;
}

}  // namespace gpumon
