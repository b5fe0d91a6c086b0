#include "features/kernels/collector/trace_inbox.hpp"

#include <algorithm>

#include "base/os/clock.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/symbols.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_operations = 20'000;

constexpr int max_events_of_a_kind = 100;

// In the order of trace::kind.
constexpr auto kinds = std::to_array<std::pair<const char*, const char*>>({
    {gpu_op_type::kernel, ""},
    {gpu_op_type::fill, "fill"},
    {gpu_op_type::copy, "host_to_device"},
    {gpu_op_type::copy, "device_to_host"},
    {gpu_op_type::copy, "device_to_device"},
    {gpu_op_type::copy, "peer_to_peer"},
    {gpu_op_type::copy, "host_to_host"},
    {gpu_op_type::paging, "cpu_fault"},
    {gpu_op_type::paging, "gpu_fault"},
    {gpu_op_type::paging, "migration_to_device"},
    {gpu_op_type::paging, "migration_to_host"},
    {gpu_op_type::paging, "migration_to_peer"},
    {gpu_op_type::paging, "thrashing"},
});
constexpr std::array host_memories = {"", "pageable", "pinned", "managed"};

std::string suspects_text(const traced_process::pending_launches& pending) {
    return "the suspects, launched since the last good synchronise, are: " + pending.text();
}

}  // namespace

nanos trace_inbox::since_origin(std::uint64_t monotonic_ns) const {
    const nanos t = nanos{monotonic_ns & INT64_MAX} - origin_;
    return t >= nanos{} && t < now_ + 1s ? t : gpu_op_event::untimed;
}

// A test suite can start thousands of processes that all say the same.
void trace_inbox::tell(batch& out, event happened) {
    const bool is_of_process = happened.code.has_value();
    if (++told_[is_of_process ? happened.kind : happened.text] >
        (is_of_process ? max_events_of_a_kind : 1))
        return;
    if (happened.t <= micros{}) happened.t = floor_micros(now_);
    out.add(std::move(happened));
}

void trace_inbox::lose(std::uint64_t count, const char* why, batch& out) {
    lost_ += count;
    if (count > 0)
        tell(out, {{}, event_kind::gap, std::string("some of the trace is lost: ") + why});
}

void trace_inbox::open_new(batch& out) {
    for (const std::string& name : names_in(folder_, trace::file_prefix)) {
        has_had_source_ = true;
        try {
            sources_.push_back({traced_process::open(folder_ + '/' + name)});
        } catch (const std::runtime_error& error) {
            tell(out, {{},
                       event_kind::stepped_aside,
                       formatted("--trace leaves a process out: {}", error.what())});
        }
    }
}

int trace_inbox::operation_of(source& from, const trace::record& record, batch& out) {
    const auto is = static_cast<std::size_t>(record.is);
    const auto memory = static_cast<std::size_t>(record.memory);
    const std::uint64_t said = std::uint64_t{record.name} << 32U |
                               std::uint64_t{record.registers} << 16U | is << 8U | memory;
    if (const auto known = from.operations.find(said); known != from.operations.end())
        return known->second;

    const bool is_kernel = record.is == trace::kind::kernel;
    const bool has_room = ids_.size() < max_operations;
    const std::string name = !is_kernel ? kinds.at(is).second
                             : has_room ? from.process->name_at(record.name)
                                        : "(further kernels)";
    const int registers = is_kernel && has_room ? record.registers : 0;
    const auto [place, is_new] = ids_.try_emplace({record.is, record.memory, registers, name},
                                                  static_cast<int>(ids_.size()));
    if (is_new) {
        gpu_op_definition& added = out.all<gpu_op_definition>().emplace_back(
            gpu_op_definition{place->second, kinds.at(is).first, name});
        if (memory != 0) added.host_memory = host_memories.at(memory);
        if (registers != 0) added.registers = registers;
    }
    if (from.operations.size() < 2 * max_operations) from.operations.emplace(said, place->second);
    return place->second;
}

void trace_inbox::take_records(source& from, const std::vector<device>& gpus, batch& out) {
    const trace::memory& shared = from.process->shared();
    from.process->take_records(records_);
    progress_ = std::max(progress_, since_origin(shared.progress_ns));
    if (from.untimed.count > 0 && from.process->pending().oldest >= from.untimed.launches)
        from.untimed = {};
    for (const trace::record& record : records_) {
        if (static_cast<std::size_t>(record.is) >= kinds.size() ||
            static_cast<std::size_t>(record.memory) >= host_memories.size()) {
            lose(1, "the job wrote over it", out);
            continue;
        }
        const auto [place, is_new] =
            from.gpus.try_emplace(std::min(record.device, 64U), gpu_op_event::no_gpu);
        for (std::size_t i = 0; is_new && i < gpus.size(); ++i) {
            if (gpus[i].uuid == from.process->uuid_of(record.device)) place->second = gpus[i].index;
        }
        gpu_op_event made{gpu_op_event::untimed,
                          gpu_op_event::untimed,
                          operation_of(from, record, out),
                          place->second,
                          shared.pid,
                          record.stream,
                          record.amount & (UINT64_MAX >> 16U),
                          record.grid,
                          record.block,
                          record.correlation,
                          since_origin(record.launch_ns),
                          static_cast<int>(record.thread & INT32_MAX)};
        const nanos begin = since_origin(record.begin_ns);
        if (const nanos end = since_origin(record.end_ns);
            begin != gpu_op_event::untimed && end >= begin) {
            made.begin = begin;
            made.duration = end - begin;
            progress_ = std::max(progress_, end);
        } else if (record.is == trace::kind::kernel) {
            if (from.untimed.count == 0)
                from.untimed = {shared.flushes_wanted, 0, from.process->name_at(record.name)};
            from.untimed.launches = shared.launches;
            ++from.untimed.count;
        }
        if (record.is == trace::kind::kernel) ++from.kernels;
        out.add(made);
    }
    const std::uint64_t dropped = shared.dropped;
    lose(dropped - std::min(dropped, std::exchange(from.dropped, dropped)),
         "records came faster than they could be taken", out);
}

void trace_inbox::take_news(source& from, batch& out) {
    const trace::memory& shared = from.process->shared();
    if (shared.is_set_up && !std::exchange(from.told_set_up, true)) {
        const std::string problem = traced_process::text_of(shared.problem);
        const std::string refusal = traced_process::text_of(shared.remark);
        if (!problem.empty())
            return tell(
                out, {{}, event_kind::stepped_aside, "--trace leaves a process out: " + problem});
        tell(out,
             {{},
              refusal.empty() ? event_kind::note : event_kind::unsupported,
              formatted("tracing with CUPTI version {}; managed memory is {}", shared.cupti_version,
                        refusal.empty() ? "counted" : "not counted: " + refusal)});
    }
    if (shared.first_error.code != 0 && !std::exchange(from.told_error, true))
        tell_error(from, shared.first_error, out);
    if (shared.fatal_error.code != 0 && !std::exchange(from.told_fatal, true))
        tell_error(from, shared.fatal_error, out);
}

void trace_inbox::tell_error(const source& from, const trace::failed_call& failed, batch& out) {
    const int code = failed.code;
    const int pid = from.process->shared().pid;
    const micros t = floor_micros(since_origin(failed.at_ns));
    std::string call = traced_process::text_of(failed.call);
    call = call.substr(0, call.find('_'));
    if (failed.kernel != trace::no_name)
        call += " of " + brief_name(from.process->name_at(failed.kernel)).substr(0, 100);
    tell(out, {t,
               trace::is_fatal(code) ? event_kind::cuda_fault : event_kind::cuda_error,
               formatted("process {} got CUDA error {} from {}: {}", pid, code, call,
                         traced_process::text_of(failed.meaning)),
               {},
               code});
    const auto pending = from.process->pending();
    if (trace::is_fatal(code) && !pending.names.empty())
        tell(out, {t, event_kind::suspects, suspects_text(pending), {}, pid});
}

void trace_inbox::see_off(source& from, bool has_gone, batch& out) {
    const trace::memory& shared = from.process->shared();
    // Allocators fail and try again, so the first error may not be the one that mattered.
    if (shared.last_error.code != 0) tell_error(from, shared.last_error, out);
    if (from.told_fatal) return;
    const std::uint64_t launched = shared.launches - shared.unmatched_launches;
    lose(launched - std::min(launched, from.kernels + from.dropped),
         has_gone ? "a process ended without handing its last records over"
                  : "a process outlived the job",
         out);
    if (const auto pending = from.process->pending(); has_gone && !pending.names.empty()) {
        tell(out, {{},
                   event_kind::suspects,
                   formatted("process {} ended with launches not seen to finish; {}", shared.pid,
                             suspects_text(pending)),
                   {},
                   shared.pid});
    }
}

batch trace_inbox::collect(const std::vector<device>& gpus, bool is_last) {
    batch out;
    now_ = monotonic_now() - origin_;
    open_new(out);
    std::erase_if(sources_, [&](source& from) {
        const bool has_gone = from.process->has_gone();  // asked first, so that nothing comes after
        take_records(from, gpus, out);
        take_news(from, out);
        if (has_gone || is_last) see_off(from, has_gone, out);
        return has_gone || is_last;
    });
    if (is_last && !has_had_source_) {
        tell(out, {{},
                   event_kind::gap,
                   "--trace saw nothing: no process of the job started CUDA on this machine with "
                   "our variables set"});
    }
    return out;
}

void trace_inbox::ask_what_runs() {
    for (const source& each : sources_) ++each.process->shared().flushes_wanted;
}

bool trace_inbox::has_answered() const {
    return std::all_of(sources_.begin(), sources_.end(), [](const source& each) {
        const trace::memory& shared = each.process->shared();
        return shared.launches == 0 ||
               (shared.flushes_done == shared.flushes_wanted && shared.read == shared.written);
    });
}

trace_inbox::queued_work trace_inbox::queue(bool is_answer_fresh) const {
    queued_work all;
    for (const source& each : sources_) {
        const trace::memory& shared = each.process->shared();
        const auto pending = each.process->pending();
        if (pending.names.empty()) continue;
        all.launches.names.insert(all.launches.names.end(), pending.names.begin(),
                                  pending.names.end());
        all.launches.may_be_more = all.launches.may_be_more || pending.may_be_more;
        const untimed_kernels& untimed = each.untimed;
        all.is_out_of_sight = all.is_out_of_sight || untimed.count > 0;
        if ((untimed.count == 1 && untimed.launches == shared.launches) ||
            (untimed.count > 0 && is_answer_fresh && untimed.question == shared.flushes_wanted)) {
            all.running = untimed.first;
        } else if (pending.names.size() == 1 &&
                   pending.names[0] != each.process->name_at(trace::graph_name)) {
            all.running = pending.names[0];
        }
    }
    return all;
}

}  // namespace gpumon
