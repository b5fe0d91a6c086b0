// The front: the process that the user started. It waits for the job, and neither calls a vendor's
// library nor writes a file, because those can crash or block for ever.
#include "commands/record/record.hpp"

#include <unistd.h>

#include "base/os/process_limit.hpp"
#include "base/text/format.hpp"
#include "commands/output/console.hpp"
#include "commands/record/recorder.hpp"
#include "features/stacks/collector/opener.hpp"
#include "job/watched_job.hpp"
#include "job/wrapped_job.hpp"
#include "recording/destination.hpp"
#include "recording/output_name.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr int timed_out_status = 124;
// Together with the time that killing a helper takes, this keeps our exit within 2 s of the job's.
constexpr micros finish_timeout = 1700ms;
// Time allowed for opening the output file, on top of the GPU discovery timeout.
constexpr micros ready_timeout = 1s;
// A full recording takes seven processes and threads beside the front, and more while a driver is
// slow. With less room than this, that would be about half of what the job has.
constexpr long room_for_full_recording = 16;
// Stacks take two more: their reader, and the opener.
constexpr long room_for_stacks = 20;

class recorder_handle {
public:
    explicit recorder_handle(const recorder_plan& plan)
        : process_(
              {.name = "gpu_monitor:rec",
               .kept_fds = {destination::descriptor_named(plan.path).value_or(-1), plan.opener_fd}},
              [&](packet_link& link) { run_recorder(plan, link); }) {}
    recorder_handle(const recorder_handle&) = delete;
    recorder_handle& operator=(const recorder_handle&) = delete;
    // A recorder that still answers gets time to tidy its files.
    ~recorder_handle() { process_.end(answered_ ? 200ms : 0ms); }

    pid_t pid() const { return process_.pid(); }

    // Returns the environment variables to set for the job.
    named<std::string> wait_until_ready(const record_options& options) {
        const auto answer = wait_for_answer(options.discovery_timeout() + ready_timeout);
        if (answer && answer->tag == tag::refusal) throw std::runtime_error(answer->body);
        if (answer) return from_json_text<named<std::string>>(answer->body);
        if (options.strict) throw user_error("the output does not open, and --strict is set");
        warn("the output has not opened yet; starting the job anyway");
        return {};
    }

    void started(const job_identity& job, const instant& at) {
        process_.link().send(tag::start, json_line(job_start{job, at.monotonic, at.wall}));
    }

    side_channel warnings() {
        return {[this] { return process_.link().fd(); },
                [this] {
                    wait_for_answer(micros{});
                    if (!process_.link().is_open()) warn_of_early_end();
                }};
    }

    void finish(const run_end& end) {
        if (!process_.link().is_open()) return;
        process_.link().send(tag::stop, json_line(end));
        const micros deadline = monotonic_now() + finish_timeout;
        std::optional<packet> answer;
        do {  // A `ready` that came too late may still be waiting, and is skipped.
            answer = wait_for_answer(deadline - monotonic_now());
        } while (answer && answer->tag != tag::done);
        if (!answer && !process_.link().is_open()) {
            warn_of_early_end();
        } else if (!answer) {
            warn("writing the recording is stuck, so it is left incomplete");
        } else if (!print_unless_interrupted(answer->body) && errno != EPIPE) {
            warn(formatted("cannot print the summary: {}; `gpu_monitor report` prints it again",
                           error_text(errno)));
        }
    }

private:
    static void warn_of_early_end() {
        warn("the recorder ended early, so the recording is incomplete");
    }
    // Returns the next packet that is not a warning, and prints the warnings that come before it.
    std::optional<packet> wait_for_answer(micros timeout) {
        const micros deadline = monotonic_now() + timeout;
        auto next = process_.link().receive_by(deadline);
        for (; next && next->tag == tag::warning; next = process_.link().receive_by(deadline)) {
            warn(from_json_text<std::vector<std::string>>(next->body));
        }
        answered_ = next.has_value();
        return next;
    }

    helper_process process_;
    bool answered_ = false;
};

struct exit_route {
    int status = 0;
    std::optional<int> signal;
};

recorder_plan plan_for(const record_options& options, const environment& job_variables,
                       std::vector<std::string> command) {
    const environment ours = environment::current();
    return {
        options,
        expand_output_pattern(
            options.keeps_output_name ? options.output : pattern_for_launch(options.output, ours),
            ours, host_name(), options.pid.value_or(getpid())),
        job_variables, std::move(command), shows_sparklines()};
}

exit_route record_wrapped(const record_options& options) {
    recorder_plan plan = plan_for(options, environment::current(), options.command);
    if (const auto limit = process_limit_below(room_for_stacks)) {
        if (std::exchange(plan.options.stacks, false)) plan.limit_on_stacks = limit;
        if (limit->room < room_for_full_recording) plan.tight_limit = limit;
    }
    if (plan.tight_limit) {
        plan.options.choice = {options.choice.metrics & metric_set::up_to(tier::basic), false};
        plan.options.counters_hz.reset();
    }
    opener_sockets sockets = plan.options.stacks ? opener_sockets::make() : opener_sockets{};
    plan.opener_fd = sockets.reader.get();
    recorder_handle recorder(plan);
    sockets.reader.reset();
    const auto variables = recorder.wait_until_ready(options);
    wrapped_job job(options.command, variables, {recorder.pid()}, plan.tight_limit.has_value());
    recorder.started(job.identity(), job.started());
    start_opener(std::move(sockets.opener), job.identity().bystanders);
    std::optional<time_limit> limit;
    if (options.timeout) limit = {*options.timeout, options.kill_after};
    const run_end end = job.wait(limit, recorder.warnings());
    recorder.finish(end);
    if (end.timed_out) return {timed_out_status, std::nullopt};
    return {end.exit_code.value_or(0), end.signal};
}

exit_route record_from_outside(const record_options& options) {
    const procfs proc;
    const pid_t pid = options.pid.value_or(0);
    const auto process = proc.stat(pid);
    if (options.pid && (!process || process->has_ended() || process->is_thread)) {
        throw user_error("--pid: no process {} is running", pid);
    }
    recorder_handle recorder(
        plan_for(options, process ? environment::of_process(pid) : environment::current(),
                 proc.command_line(pid)));
    recorder.wait_until_ready(options);
    watched_job job(process);
    // We may be watching the shell that started us, so our own process is excluded from the job.
    recorder.started({pid, 0, {getpid()}}, job.started());
    recorder.finish(job.wait(options.duration, recorder.warnings()));
    return {0, job.interrupted_by()};
}

}  // namespace

int record(const record_options& options) {
    const exit_route route =
        options.command.empty() ? record_from_outside(options) : record_wrapped(options);
    if (route.signal) die_by(*route.signal);
    return route.status;
}

}  // namespace gpumon
