#include "features/perfetto/perfetto_writer.hpp"

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/symbols.hpp"

namespace gpumon {
namespace {

// The viewer groups tracks by process, so the job and each GPU pose as one.
constexpr std::size_t job_pid = 1;
constexpr std::size_t first_gpu_pid = 2;
constexpr std::size_t first_stream_tid = 1000;

std::string quoted(std::string text) { return json_text({std::move(text)}); }

// The viewer calls the track by the event's name and the argument's, which here is the unit.
std::string counter_opening(std::size_t pid, std::string_view name) {
    return formatted(R"({{"ph":"C","pid":{},"name":"{}")", pid, name);
}

}  // namespace

perfetto_writer::perfetto_writer(const run_facts& run, output write) : write_(std::move(write)) {
    pending_ = R"({"displayTimeUnit":"ms","traceEvents":[)";
    name_process(job_pid, "Job");
    const auto add_counters = [&](std::size_t pid, const metric_set& columns,
                                  const std::string& prefix) {
        auto& tracks = counters_.emplace_back();
        columns.for_each([&](metric id) {
            tracks.push_back({id, counter_opening(pid, prefix + std::string(about(id).name))});
        });
    };
    for (const device& gpu : run.gpus) {
        const std::size_t pid = first_gpu_pid + counters_.size();
        pending_ += ',';
        name_process(pid, formatted("GPU {} {}", gpu.label(), gpu.name.value_or("")));
        add_counters(pid, gpu.columns(), gpu.column_prefix());
        const auto fine = [&](metric id) {
            return counter{
                id, counter_opening(pid, formatted("gpu{}_fine_{}", gpu.index, about(id).name))};
        };
        fine_power_.push_back(fine(metric::power));
        fine_counters_.push_back({fine(metric::sm_active), fine(metric::dram_bandwidth),
                                  fine(metric::pcie_rx), fine(metric::pcie_tx)});
        pids_.emplace(gpu.index, pid);
    }
    add_counters(job_pid, run.host_metrics, "");
}

void perfetto_writer::name_process(std::size_t pid, const std::string& name) {
    pending_ += formatted(
        "\n"
        R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":{}}}}})",
        pid, quoted(name));
}

void perfetto_writer::begin_event(std::string_view opening, nanos t) {
    if (pending_.size() > std::size_t{1} << 16U) write_(std::exchange(pending_, {}));
    pending_.append(",\n").append(opening) += R"(,"ts":)";
    append_number(pending_, static_cast<double>(std::max(t, nanos{}).count()) / 1000);
}

// A counter keeps its value until the next, so only changes are written.
void perfetto_writer::count(counter& track, micros t, std::optional<double> value) {
    if (!value || t < micros{} || std::exchange(track.last, value) == value) return;
    begin_event(track.opening, t);
    pending_.append(R"(,"args":{")")
        .append(track.id == metric::throttle ? "active" : unit_name(about(track.id).unit)) +=
        R"(":)";
    append_number(pending_, track.id == metric::throttle ? std::min(*value, 1.0) : *value);
    pending_ += "}}";
}

void perfetto_writer::add(const power_sample& watts) {
    count(fine_power_.at(watts.slot), watts.t, watts.watts);
}

void perfetto_writer::add(const row& sample) {
    for (std::size_t slot = 0; slot < fine_power_.size(); ++slot) {
        for (counter& track : counters_[slot]) count(track, sample.t, sample.gpu(slot, track.id));
    }
    for (counter& track : counters_.back()) count(track, sample.t, sample.host[track.id]);
}

void perfetto_writer::add(const counter_sample& sample) {
    const auto rate = [&](double bytes) { return std::round(bytes / to_seconds(sample.duration)); };
    const std::array values = {sample.sm_active,
                               rate(sample.dram_read_bytes + sample.dram_write_bytes),
                               rate(sample.pcie_rx_bytes), rate(sample.pcie_tx_bytes)};
    for (std::size_t i = 0; i < values.size(); ++i)
        count(fine_counters_.at(sample.slot).at(i), sample.t - floor_micros(sample.duration),
              values.at(i));
}

void perfetto_writer::add(const gpu_op_definition& defined) {
    auto& [members, details] = operations_[defined.id];
    members = formatted(R"("cat":{},"name":{})", quoted(defined.type),
                        quoted(brief_name(defined.name, 120)));
    details = defined.registers ? formatted(R"("registers":{},)", *defined.registers) : "";
    if (defined.host_memory)
        details += formatted(R"("host_memory":{},)", quoted(*defined.host_memory));
}

// Each stream of each process poses as a thread of its GPU.
void perfetto_writer::add(const gpu_op_event& done) {
    const auto what = operations_.find(done.op);
    if (what == operations_.end() || !done.is_timed()) return;
    const std::size_t pid = pids_.contains(done.gpu) ? pids_[done.gpu] : job_pid;
    const auto [stream, is_new] =
        streams_.try_emplace({pid, done.pid, done.stream}, first_stream_tid + streams_.size());
    if (is_new) {
        begin_event(
            formatted(
                R"({{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":"pid {} stream {}"}})",
                pid, stream->second, done.pid, done.stream),
            {});
        pending_ += '}';
    }
    begin_event(formatted(R"({{"ph":"X","pid":{},"tid":{},{},"dur":{})", pid, stream->second,
                          what->second.first, static_cast<double>(done.duration.count()) / 1000),
                done.begin);
    pending_.append(R"(,"args":{)") += what->second.second;
    pending_ += done.grid[0] == 0 ? formatted(R"("amount":{}}}}})", done.amount)
                                  : formatted(R"("grid":[{},{},{}],"block":[{},{},{}]}}}})",
                                              done.grid[0], done.grid[1], done.grid[2],
                                              done.block[0], done.block[1], done.block[2]);
}

void perfetto_writer::instant(std::size_t pid, micros t, const char* category,
                              const std::string& text) {
    begin_event(formatted(R"({{"ph":"i","s":"p","pid":{},"tid":{},"cat":"{}","name":{})", pid, pid,
                          category, quoted(text)),
                t);
    pending_ += '}';
}

void perfetto_writer::add(const message& said) { instant(job_pid, said.t, "message", said.text); }

// Passes overlap without nesting, which only asynchronous events may.
void perfetto_writer::span_edge(char edge, const char* category, std::uint64_t id, nanos t,
                                const std::string& name, const json::object& details) {
    begin_event(formatted(R"({{"ph":"{}","pid":{},"tid":{},"cat":"{}","id":"{:#x}","name":{})",
                          edge, job_pid, job_pid, category, id, quoted(name)),
                t);
    if (!details.empty()) pending_.append(R"(,"args":)") += json_text({details});
    pending_ += '}';
}

void perfetto_writer::add(const region_edge& edge) {
    last_edge_ = edge.t;
    if (edge.kind == edge_kind::begin) {
        if (!open_.emplace(edge.pass, edge.name).second) return;
        span_edge('b', "region", edge.pass, edge.t, edge.name,
                  {{"pid", to_json(edge.pid)}, {"thread", to_json(edge.thread)}});
    } else if (const auto pass = open_.extract(edge.pass)) {
        span_edge(
            'e', "region", edge.pass, edge.t, pass.mapped(),
            edge.kind == edge_kind::cut ? json::object{{"unfinished", {true}}} : json::object{});
    }
}

void perfetto_writer::finish(const summary& run) {
    while (!open_.empty())
        add(region_edge{std::max<nanos>(run.elapsed, last_edge_), edge_kind::cut,
                        open_.begin()->first});
    std::uint64_t id = std::uint64_t{1} << 62U;  // clear of the passes' numbers
    for (const phase& each : run.phases) {
        span_edge('b', "phase", ++id, each.t, "phase: " + each.limit,
                  to_json(each.judged).as<json::object>());
        span_edge('e', "phase", id, each.t + each.duration, "phase: " + each.limit);
    }
    for (const event& happened : run.events) {
        if (prominence_of(happened) != prominence::routine)
            instant(job_pid, happened.t, "event", happened.text);
    }
    write_(pending_ + "\n]}\n");
}

}  // namespace gpumon
