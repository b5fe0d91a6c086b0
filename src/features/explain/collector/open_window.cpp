#include "features/explain/collector/open_window.hpp"

#include <algorithm>
#include <set>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_window_records = open_window::full_size * 3 / 2;
constexpr std::size_t max_window_passes = 200'000;
// The work that was launched in a window runs on after it, and so samples are wanted for longer.
constexpr micros sampled_after_end = 500ms;
// A digest ignores a window's first moments, so one that has waited begins this long before its
// first launch.
constexpr micros margin_before_feeding = 20ms;
constexpr std::size_t many_calls = 50;

}  // namespace

void open_window::add(const host_call& call, std::uint32_t site) {
    if (!contains(call.begin)) return;
    process_part& part = parts_[call.pid];
    if (call.queues_kernels()) part.last_launch_call = std::max(part.last_launch_call, call.begin);
    if (call.queues_kernels() || calls_.size() == many_calls)
        fed_from_ = std::min(fed_from_.value_or(call.begin), call.begin);
    part.last_activity = std::max(part.last_activity, call.end);
    if (calls_.size() < max_window_records) {
        calls_.emplace_back(call, site);
    } else {
        part.first_missing = std::min(part.first_missing, call.begin);
    }
}

void open_window::add(const gpu_op_event& op) {
    process_part& part = parts_[op.pid];
    part.last_launch_reported = std::max(part.last_launch_reported, op.launched);
    const nanos launched = op.launched != gpu_op_event::untimed ? op.launched : op.begin;
    if (launched > times_.end || (op.is_timed() ? op.end() : launched) < times_.begin) return;
    if (op.is_timed() && ops_.size() < max_window_records) {
        ops_.push_back(op);
        part.last_activity = std::max(part.last_activity, op.end());
    } else {
        part.first_missing = std::min(part.first_missing, launched);
    }
}

void open_window::add(const region_edge& edge) {
    if (!contains(edge.t)) return;
    if (edge.kind == edge_kind::begin) {
        if (passes_.size() + open_passes_.size() < max_window_passes)
            open_passes_.emplace(edge.pass, region_pass{edge.name, edge.pid, edge.thread, edge.t});
    } else if (auto begun = open_passes_.extract(edge.pass); begun && edge.kind == edge_kind::end) {
        passes_.push_back(std::move(begun.mapped()));
        passes_.back().end = edge.t;
    }
}

void open_window::add(const batch& gathered) {
    for (const gpu_op_event& op : gathered.all<gpu_op_event>()) add(op);
    for (const region_edge& edge : gathered.all<region_edge>()) add(edge);
    const auto take_samples = [&]<typename Sample>(std::vector<Sample>& into) {
        for (const Sample& each : gathered.all<Sample>()) {
            if (each.t >= times_.begin && each.t <= times_.end + sampled_after_end)
                into.push_back(each);
        }
    };
    take_samples(samples_);
    take_samples(counters_);
}

bool open_window::is_open_in_a_process() const {
    return std::ranges::any_of(parts_, [](const auto& entry) {
        const process_part& part = entry.second;
        return part.report && part.report->state == trace::window_state::open && !part.has_ended;
    });
}

void open_window::process_ended(int pid) {
    if (const auto part = parts_.find(pid); part != parts_.end()) part->second.has_ended = true;
}

void open_window::records_dropped(int pid) {
    process_part& part = parts_[pid];
    if (part.report && part.report->state == trace::window_state::delivered) return;
    part.has_dropped = true;
    // The latest launch may be a graph's, of which only some kernels have come.
    part.first_missing = std::min(part.first_missing, std::max(part.last_launch_reported, nanos{}));
}

bool open_window::has_all_ops() const {
    return std::ranges::all_of(parts_, [](const auto& entry) {
        const process_part& part = entry.second;
        return !part.report || part.has_ended ||
               part.report->state == trace::window_state::delivered ||
               (part.report->state == trace::window_state::closed &&
                part.last_launch_reported >= part.last_launch_call);
    });
}

// A process that died, or that is still traced, may have kept some records to itself. In any other,
// a launch without an op has failed or gone into a graph, unless most launches are like that.
void open_window::find_missing_work() {
    std::vector<std::pair<int, std::uint64_t>> reported;
    reported.reserve(ops_.size());
    for (const gpu_op_event& op : ops_) reported.emplace_back(op.pid, op.correlation);
    std::ranges::sort(reported);
    struct launch_tally {
        std::size_t all = 0;
        std::size_t without_op = 0;
        nanos first_without_op = nanos::max();
    };
    std::map<int, launch_tally> by_pid;
    for (const auto& [call, site] : calls_) {
        if (!call.queues_kernels()) continue;
        launch_tally& launches = by_pid[call.pid];
        ++launches.all;
        if (std::ranges::binary_search(reported, std::pair(call.pid, call.correlation))) continue;
        ++launches.without_op;
        launches.first_without_op = std::min(launches.first_without_op, call.begin);
    }
    for (const auto& [pid, launches] : by_pid) {
        process_part& part = parts_.at(pid);
        if (part.report &&
            (part.has_dropped || part.report->state != trace::window_state::delivered ||
             2 * launches.without_op > launches.all))
            part.first_missing = std::min(part.first_missing, launches.first_without_op);
    }
}

// CUPTI's ids begin again at each attachment, so an op whose launch came too early to be seen can
// have been given the launch of an earlier window.
void open_window::tidy_ops() {
    std::erase_if(ops_, [&](const gpu_op_event& op) { return !parts_.at(op.pid).report; });
    for (gpu_op_event& op : ops_) {
        const window_report& report = *parts_.at(op.pid).report;
        if (report.traced_from == report.begin || op.launched >= report.traced_from) continue;
        op.launched = gpu_op_event::untimed;
        op.correlation = 0;
        op.thread = 0;
    }
}

std::optional<observed_window> open_window::bounds_shared_by(const std::vector<int>& pids) const {
    observed_window shared{.end = nanos::max(), .traced_from = nanos::max()};
    nanos last_end{};
    for (const int pid : pids) {
        const process_part& part = parts_.at(pid);
        const window_report& report = *part.report;
        const bool is_cut_short = report.state == trace::window_state::open;
        const nanos end =
            is_cut_short ? std::min<nanos>(part.last_activity, times_.end) : report.end;
        last_end = std::max(last_end, end);
        shared.begin = std::max(shared.begin, report.begin);
        // A process that has ended launches nothing more, so it hides nothing from the others.
        if (!is_cut_short || !part.has_ended) shared.end = std::min(shared.end, end);
        shared.end = std::min(shared.end, part.first_missing - 1ns);
        shared.traced_from = std::min(shared.traced_from, report.traced_from);
        shared.traced_until = std::max({shared.traced_until, report.traced_until, end});
    }
    if (has_waited_ && fed_from_ && *fed_from_ - margin_before_feeding > shared.begin) {
        shared.traced_from += *fed_from_ - margin_before_feeding - shared.begin;
        shared.begin = *fed_from_ - margin_before_feeding;
    }
    shared.end = std::min({shared.end, last_end, nanos{times_.end}});
    // Equal times say that the job was traced before the window too.
    if (const window_report& first = *parts_.at(pids[0]).report; first.traced_from == first.begin)
        shared.traced_from = shared.begin;
    if (shared.end <= shared.begin) return std::nullopt;
    return shared;
}

void open_window::name_calls(const site_frames& sites) {
    for (auto& [call, site] : calls_) {
        const auto process = sites.find(call.pid);
        if (process == sites.end()) continue;
        if (const auto named = process->second.find(site); named != process->second.end())
            call.frame = named->second;
    }
}

std::vector<observed_window> open_window::close(const site_frames& sites) && {
    find_missing_work();
    tidy_ops();
    name_calls(sites);
    std::map<int, std::set<int>> pids_by_gpu;
    for (const gpu_op_event& op : ops_) pids_by_gpu[op.gpu].insert(op.pid);
    std::vector<observed_window> windows;
    for (const auto& [gpu, pids] : pids_by_gpu) {
        auto made = bounds_shared_by({pids.begin(), pids.end()});
        if (!made) continue;
        for (const gpu_op_event& op : ops_) {
            const bool ran_in_wait = has_waited_ && op.end() < made->begin;
            if (op.gpu == gpu && op.launched <= made->end && !ran_in_wait) made->ops.push_back(op);
        }
        for (const auto& [call, site] : calls_) {
            if (pids.contains(call.pid) && call.begin <= made->end) made->calls.push_back(call);
        }
        for (const window_sample& sample : samples_) {
            if (pids.contains(sample.pid)) made->samples.push_back(sample);
        }
        for (const region_pass& pass : passes_) {
            if (pids.contains(pass.pid) && pass.begin >= made->begin && pass.end <= made->end)
                made->passes.push_back(pass);
        }
        made->counters = counters_;
        if (!made->ops.empty()) windows.push_back(std::move(*made));
    }
    return windows;
}

}  // namespace gpumon
