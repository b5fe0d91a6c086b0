#include "commands/record/recorder.hpp"

#include <array>
#include <system_error>

#include "commands/record/hang_dumps.hpp"
#include "commands/record/late_gpus.hpp"
#include "commands/record/live_run.hpp"
#include "commands/record/run_facts.hpp"
#include "commands/record/run_setup.hpp"
#include "features/collectives/collector/collective_collector.hpp"
#include "features/crashes/core_dumps.hpp"
#include "features/crashes/post_mortem.hpp"
#include "features/explain/collector/annotation_budget.hpp"
#include "features/explain/collector/window_collector.hpp"
#include "features/hangs/hang_watch.hpp"
#include "features/memory/collector/memory_collector.hpp"
#include "recording/launch_context.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// Sampling goes on for this long after the job, because the driver's buffer of power samples trails
// the load, and its next sample is up to 20 ms away.
constexpr micros power_linger = 25ms;
// After a failure sampling goes on for longer, because an Xid arrives about 120 ms after the job
// has seen its error.
constexpr micros xid_linger = 250ms;

// The recorder's main loop, which moves batches from the sampler and the job into the live run.
class recorder {
public:
    recorder(const recorder_plan& plan, packet_link& front)
        : plan_(plan),
          options_(plan.options),
          front_(front),
          warnings_(front),
          setup_(plan),
          hangs_(options_.stall, options_.timeout),
          dumps_(options_, setup_, warnings_) {}

    void run() {
        try {
            setup_.prepare(front_, warnings_);
        } catch (const std::runtime_error& error) {
            setup_.release();
            front_.send(tag::refusal, error.what());
            return;
        }
        front_.send(tag::ready, json_line(listener_.variables()));
        if (const auto order = front_.receive_by(monotonic_now() + 24h)) {
            facts_ = setup_.start(from_json_text<job_start>(order->body));
            open_run();
            if (options_.explain && listener_.trace() != nullptr) prepare_windows();
            if (const trace_inbox* trace = listener_.trace())
                collectives_.emplace(trace->folder(), *facts_.start_monotonic, options_.trace);
            if (options_.memory && listener_.trace() != nullptr) prepare_memory();
            if (feed_.is_discovering() && setup_.output().is_file()) backlog_.start_waiting();
            finish(follow_job());
        }
    }

private:
    micros elapsed() const { return monotonic_now() - *facts_.start_monotonic; }

    void open_run() {
        set_gpus(facts_, feed_.found().gpus);
        run_.emplace(facts_, &setup_.output(), options_.max_bytes, [this](const event& reported) {
            expects_xid_ = expects_xid_ || reported.kind == event_kind::cuda_fault;
            warnings_.warn_if_new(reported);
        });
        for (const event& opening : setup_.opening_events()) run_->add(opening);
    }

    void prepare_windows() {
        window_collector::settings settings{
            .origin = *facts_.start_monotonic,
            .schedule = {*facts_.start_wall,
                         launch_context::of(plan_.job_variables).may_have_other_ranks},
            .records_ops = options_.trace,
            .records_counters = options_.counters_hz.has_value()};
        settings.read_variables(plan_.job_variables);
        windows_.emplace(std::move(settings));
    }

    void prepare_memory() {
        memory_.emplace(*facts_.start_monotonic, options_.trace);
        stacks_.send(stack_tag::name_sites_promptly);
    }

    void advance_memory() {
        if (stacks_.fd() < 0) memory_->give_up_names();
        take(memory_->advance(elapsed()));
    }

    void reopen_with_gpus(std::vector<batch> backlog) {
        open_run();
        for (batch& gathered : backlog) run_->add(std::move(gathered));
        run_->add(event{elapsed(), event_kind::gap,
                        "the GPU driver answered only now; its readings start here"});
        warnings_.warn("the GPU driver has answered; recording its GPUs from here on");
    }

    void take(batch gathered) {
        if (auto backlog = backlog_.take_if_gpus_arrived(feed_, elapsed()))
            reopen_with_gpus(std::move(*backlog));
        if (collectives_) collectives_->add(gathered);
        if (memory_) memory_->take(gathered);
        if (windows_) windows_->take(gathered, facts_.gpus);
        if (options_.rations_annotations()) annotations_.apply(gathered);
        backlog_.keep(gathered);
        drop_gpus_without_columns(gathered, facts_.gpus.size());
        stacks_.pass_on_gpu_users(gathered, facts_.gpus);
        hangs_.add(gathered, facts_.gpus);
        run_->add(std::move(gathered));
    }

    void take_trace(bool is_last) {
        trace_inbox* trace = listener_.trace();
        if (trace == nullptr) return;
        take(trace->collect(facts_.gpus, is_last, [this](trace::memory& shared, bool has_ended) {
            if (windows_) windows_->visit(shared, has_ended, elapsed());
            if (memory_) memory_->visit(shared, has_ended, facts_.gpus);
        }));
    }

    // Null unless the whole run is traced. Windows show too little to judge a hang by.
    trace_inbox* whole_trace() { return options_.trace ? listener_.trace() : nullptr; }

    void advance_windows() {
        std::vector<window_notice> notices;
        take(windows_->advance(elapsed(), notices));
        for (const window_notice& notice : notices) {
            stacks_.announce(notice);
            feed_.announce(notice);
        }
    }

    void take_stacks(std::vector<batch> batches) {
        for (batch& gathered : batches) {
            dumps_.take_answer(gathered);
            take(std::move(gathered));
        }
    }

    void check_for_hang() {
        if (const auto call = collectives_ ? collectives_->latest_call() : std::nullopt)
            hangs_.record_collective(call->t, call->text);
        const auto stall = hangs_.check(elapsed(), whole_trace());
        if (stall) run_->add(*stall);
        take(dumps_.check(elapsed(), hangs_.take_dump_request()));
        if (collectives_) take(collectives_->collect(elapsed(), stall.has_value()));
    }

    // Returns how the job ended, or nothing if the front was killed.
    std::optional<run_end> follow_job() {
        for (micros checked = elapsed();;) {
            if (const auto order = front_.receive()) return from_json_text<run_end>(order->body);
            if (!front_.is_open()) return std::nullopt;
            std::array fds{input_on(front_.fd()), input_on(feed_.fd()),
                           input_on(listener_.fds()[0]), input_on(listener_.fds()[1]),
                           input_on(stacks_.fd())};
            const micros until_check =
                std::min(checked + sample_feed::check_period, dumps_.next_wakeup()) - elapsed();
            wait_for_input(fds, std::min(until_check, listener_.timeout().value_or(until_check)));
            if (fds[0].revents != 0) continue;
            std::vector<batch> sampled;
            if (fds[1].revents != 0 || elapsed() - checked >= sample_feed::check_period) {
                sampled = feed_.receive();
                checked = elapsed();
            }
            // Messages are taken first, so that they come before the rows that follow them.
            take(listener_.receive());
            take_trace(false);
            if (windows_ || memory_ || (collectives_ && collectives_->has_processes()))
                stacks_.follow_call_sites(*listener_.trace());
            take_stacks(stacks_.receive());
            for (batch& gathered : sampled) take(std::move(gathered));
            if (windows_) advance_windows();
            if (memory_) advance_memory();
            check_for_hang();
        }
    }

    void finish(std::optional<run_end> end) {
        backlog_.stop_waiting();
        stacks_.stop();
        listener_.finish(end ? end->elapsed : elapsed(),
                         [this](batch last) { take(std::move(last)); });
        take_trace(true);
        if (end) {
            end->lost_marks = listener_.lost();
            end->lost_activities = whole_trace() != nullptr ? whole_trace()->lost() : 0;
            run_->ends(*end);
        }
        micros linger = options_.choice.power_buffer ? power_linger : 0ms;
        if ((end && end->failed()) || expects_xid_) linger = xid_linger;
        std::vector<batch> sampled = feed_.finish(facts_.gpus.empty() ? 0ms : linger);
        take_stacks(stacks_.finish());
        for (batch& gathered : sampled) take(std::move(gathered));
        if (windows_) take(windows_->finish(end ? end->elapsed : elapsed()));
        if (collectives_) take(collectives_->finish(end ? end->elapsed : elapsed()));
        if (memory_) take(memory_->finish(end ? end->elapsed : elapsed()));
        if (end && end->timed_out) run_->add(hangs_.timeout_event());
        take(dumps_.finish(end && end->timed_out));
        if (end && options_.gpu_core) {
            for (const event& fault : read_core_dumps(setup_.output(), plan_.job_variables,
                                                      *facts_.start_wall, end->elapsed))
                run_->add(fault);
        }
        const summary result = run_->finish();
        run_.reset();
        setup_.release();  // The next run may want the output's lock as soon as the front exits.
        std::vector<std::string> lines = post_mortem(result);
        for (std::size_t i = 1; i < lines.size(); ++i) lines[i].insert(0, "  ");
        if (!lines.empty()) warnings_.warn(lines);
        front_.send(tag::done, options_.result
                                   ? text_summary(result, *options_.result, plan_.sparklines)
                                   : "");
    }

    const recorder_plan& plan_;
    const record_options& options_;
    packet_link& front_;
    user_warnings warnings_;
    run_setup setup_;
    sample_feed& feed_ = setup_.feed();
    stack_feed& stacks_ = setup_.stacks();
    job_listener& listener_ = setup_.listener();
    hang_watch hangs_;
    hang_dumps dumps_;
    std::optional<window_collector> windows_;
    std::optional<collective_collector> collectives_;
    std::optional<memory_collector> memory_;
    annotation_budget annotations_;
    late_gpu_backlog backlog_;
    run_facts facts_;
    std::optional<live_run> run_;
    bool expects_xid_ = false;
};

}  // namespace

void run_recorder(const recorder_plan& plan, packet_link& front) {
    try {
        recorder(plan, front).run();
    } catch (const std::system_error& error) {
        user_warnings(front).warn(error.what());
    }
}

}  // namespace gpumon
