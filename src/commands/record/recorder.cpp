#include "commands/record/recorder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <set>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "commands/record/job_listener.hpp"
#include "commands/record/live_run.hpp"
#include "commands/record/run_facts.hpp"
#include "commands/sampling/sample_feed.hpp"
#include "features/crashes/core_dumps.hpp"
#include "features/crashes/post_mortem.hpp"
#include "features/hangs/hang_watch.hpp"
#include "recording/launch_context.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// The power buffer trails the load, and its next sample is up to 20 ms away.
constexpr micros power_linger = 25ms;
// An Xid arrives about 120 ms after the job has seen its error.
constexpr micros xid_linger = 250ms;
// GPUs that answer later than the job's start still get their columns, up to this time.
constexpr micros late_gpu_timeout = 30s;
constexpr std::size_t max_early_marks = 200'000;

class recorder {
public:
    recorder(const recorder_plan& plan, packet_link& front)
        : plan_(plan),
          options_(plan.options),
          front_(front),
          feed_(request_for(plan)),
          hangs_(options_.stall, options_.timeout) {}

    void run() {
        try {
            prepare();
        } catch (const std::runtime_error& error) {
            place_.reset();
            listener_.close();
            front_.send(tag::refusal, error.what());
            return;
        }
        if (const auto order = front_.receive_by(monotonic_now() + 24h)) {
            begin(from_json_text<job_start>(order->body));
            finish(follow());
        }
    }

private:
    static sampling_request request_for(const recorder_plan& plan) {
        const record_options& options = plan.options;
        return {options.interval,
                options.choice,
                options.gpus,
                plan.job_variables,
                !options.command.empty() || options.pid,
                /*host_only=*/false,
                {},
                options.counters_hz};
    }

    void prepare() {
        const micros deadline = monotonic_now() + options_.discovery_timeout();
        place_.emplace(plan_.path, getppid());
        if (const auto fd = destination::descriptor_named(plan_.path)) close(*fd);
        if (!options_.command.empty()) {
            listener_.open(options_.regions, options_.trace && !options_.gpu_core,
                           plan_.job_variables, options_.command);
        }
        if (options_.trace && options_.gpu_core) {
            listener_.also_inject({{},
                                   {"--trace is left out: the driver dumps no core under CUPTI; "
                                    "run with each flag in turn"}});
        }
        feed_.wait_for_inventory(deadline, front_);
        if (!front_.is_open()) return;
        const inventory& found = feed_.found();
        if (found.gpus.empty() && options_.needs_gpus()) {
            const bool wants_any = !options_.strict && lower_case(*options_.gpus) == "all";
            if (!wants_any) throw user_error("{}", found.problem.value_or("there is no GPU"));
        }
        if (place_->path() != plan_.path) {
            front_.send(tag::warning, formatted("another run is writing '{}'; this one writes '{}'",
                                                plan_.path, place_->path()));
        }
        if (found.problem) tell(no_gpu_event());
        for (const device& gpu : found.gpus) {
            if (!gpu.mig && gpu.mig_uuids.empty()) warn_of_missing_metrics(gpu);
        }
        if (options_.gpu_core)
            listener_.also_inject(plan_core_dumps(*place_, plan_.job_variables, found.gpus));
        if (spreads_over_nodes(options_.command, plan_.job_variables)) {
            listener_.also_inject({{},
                                   {formatted("this records only this node, {0}; to record every "
                                              "node, put gpu_monitor after {1} and its options",
                                              host_name(), options_.command[0])}});
        }
        for (const event& remark : listener_.remarks()) tell(remark);
        run_facts columns = facts_for(request_for(plan_), {}, {});
        set_gpus(columns, found.gpus);
        place_->begin_new_table(table_format(columns).header());
        front_.send(tag::ready, json_line(listener_.variables()));
    }

    void warn_of_missing_metrics(const device& gpu) {
        std::vector<std::string> missing;
        options_.choice.by_name.for_each([&](metric id) {
            if (about(id).scope == scope::gpu && !gpu.columns().has(id)) {
                missing.emplace_back(about(id).name);
            }
        });
        if (missing.empty() || gpu.fault) return;
        front_.send(tag::warning,
                    formatted("GPU {} does not give {}; `gpu_monitor metrics` shows what it has",
                              gpu.index, join(missing, ", ")));
    }

    event no_gpu_event() const {
        return {{}, event_kind::no_gpu, "recording the host only: " + *feed_.found().problem};
    }

    // Slurm's daemon is the parent of what srun starts, so only their variables show whose they
    // are.
    void add_marks(job_identity& job) const {
        if (!listener_.variables().empty()) job.own_marks.push_back(listener_.variables().front());
        const auto slurm_job = plan_.job_variables.get("SLURM_JOB_ID");
        if (slurm_job && spreads_over_nodes(options_.command, plan_.job_variables))
            job.own_marks.emplace_back("SLURM_JOB_ID", *slurm_job);
        job.sibling_marks = launch_context::of(plan_.job_variables).shared_by_ranks;
    }

    void begin(job_start start) {
        add_marks(start.job);
        feed_.start(start);
        listener_.start(start.monotonic);
        facts_ = facts_for(request_for(plan_), plan_.command, start);
        open_run();
        if (feed_.is_discovering() && place_->is_file()) early_batches_.emplace();
    }

    void open_run() {
        const inventory& found = feed_.found();
        set_gpus(facts_, found.gpus);
        run_.emplace(facts_, &*place_, options_.max_bytes,
                     [this](const event& happened) { tell(happened); });
        if (found.problem) run_->add(no_gpu_event());
        for (const event& happened : found.events) run_->add(happened);
        for (const event& remark : listener_.remarks()) run_->add(remark);
    }

    // A driver without persistence mode can take many seconds to start. The table is then written
    // again, with the GPUs' columns.
    void widen_for_late_gpus() {
        if (!feed_.is_discovering() && !feed_.found().gpus.empty()) {
            open_run();
            for (batch& gathered : *early_batches_) run_->add(std::move(gathered));
            run_->add(event{elapsed(), event_kind::gap,
                            "the GPU driver answered only now; its readings start here"});
            front_.send(tag::warning,
                        "the GPU driver has answered; recording its GPUs from here on");
        }
        if (!feed_.is_discovering() || elapsed() > late_gpu_timeout ||
            early_marks_ > max_early_marks) {
            early_batches_.reset();
        }
    }

    micros elapsed() const { return monotonic_now() - *facts_.start_monotonic; }

    void take(batch gathered) {
        if (early_batches_) widen_for_late_gpus();
        if (early_batches_) {
            early_batches_->push_back(gathered);
            early_marks_ += gathered.size();
        }
        gathered.erase_if([&](const auto& record) {
            if constexpr (requires { record.slot; }) {
                return record.slot >=
                       facts_.gpus.size();  // that GPU was found too late for a column
            } else {
                return false;
            }
        });
        hangs_.add(gathered, facts_.gpus);
        run_->add(std::move(gathered));
    }

    // Nothing if the front was killed.
    std::optional<run_end> follow() {
        for (micros checked = elapsed();;) {
            if (const auto order = front_.receive()) return from_json_text<run_end>(order->body);
            if (!front_.is_open()) return std::nullopt;
            std::array fds{input_on(front_.fd()), input_on(feed_.fd()),
                           input_on(listener_.fds()[0]), input_on(listener_.fds()[1])};
            const micros until_check = checked + sample_feed::check_period - elapsed();
            wait_for_input(fds, std::min(until_check, listener_.timeout().value_or(until_check)));
            if (fds[0].revents != 0) continue;
            std::vector<batch> sampled;
            if (fds[1].revents != 0 || elapsed() - checked >= sample_feed::check_period) {
                sampled = feed_.receive();
                checked = elapsed();
            }
            take(listener_.receive());  // so that messages come before the rows that follow them
            if (trace_inbox* trace = listener_.trace()) take(trace->collect(facts_.gpus));
            for (batch& gathered : sampled) take(std::move(gathered));
            if (const auto stall = hangs_.look(elapsed(), listener_.trace())) run_->add(*stall);
        }
    }

    void finish(std::optional<run_end> end) {
        early_batches_.reset();
        take(listener_.finish(end ? end->elapsed : elapsed()));
        trace_inbox* trace = listener_.trace();
        if (trace != nullptr) take(trace->collect(facts_.gpus, true));
        if (end) {
            end->lost_marks = listener_.lost();
            end->lost_activities = trace != nullptr ? trace->lost() : 0;
            run_->ends(*end);
        }
        micros linger = options_.choice.power_buffer ? power_linger : 0ms;
        if ((end && end->failed()) || expects_xid_) linger = xid_linger;
        for (batch& gathered : feed_.finish(facts_.gpus.empty() ? 0ms : linger)) {
            take(std::move(gathered));
        }
        if (end && end->timed_out) run_->add(hangs_.timeout_event());
        if (end && options_.gpu_core) {
            for (const event& fault :
                 read_core_dumps(*place_, plan_.job_variables, *facts_.start_wall, end->elapsed))
                run_->add(fault);
        }
        const summary result = run_->finish();
        run_.reset();
        listener_.close();
        place_.reset();  // the next run may want the lock at once
        const std::vector<std::string> lines = post_mortem(result);
        for (const std::string& line : lines)
            front_.send(tag::warning, (&line == lines.data() ? "" : "  ") + line);
        front_.send(tag::done, options_.result
                                   ? text_summary(result, *options_.result, plan_.sparklines)
                                   : "");
    }

    // A GPU that fails does so in every query at once, which is worth one line, not ten.
    void tell(const event& happened) {
        expects_xid_ = expects_xid_ || happened.kind == event_kind::cuda_fault;
        if (prominence_of(happened) != prominence::warning) return;
        const std::string& topic = happened.gpu ? happened.kind : happened.text;
        if (!told_.emplace(topic, happened.gpu, happened.code).second &&
            happened.kind != event_kind::stall)
            return;
        const bool needs_time =
            happened.kind == event_kind::xid || happened.kind == event_kind::stall;
        front_.send(tag::warning,
                    needs_time ? formatted("at {:.1f} s, {}", to_seconds(happened.t), happened.text)
                               : happened.text);
    }

    const recorder_plan& plan_;
    const record_options& options_;
    packet_link& front_;
    sample_feed feed_;
    job_listener listener_;
    hang_watch hangs_;
    std::optional<destination> place_;
    run_facts facts_;
    std::optional<live_run> run_;
    std::optional<std::vector<batch>> early_batches_;
    std::size_t early_marks_ = 0;
    bool expects_xid_ = false;
    std::set<std::tuple<std::string, std::optional<int>, std::optional<int>>> told_;
};

}  // namespace

void run_recorder(const recorder_plan& plan, packet_link& front) { recorder(plan, front).run(); }

}  // namespace gpumon
