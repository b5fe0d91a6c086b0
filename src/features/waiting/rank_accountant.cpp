#include "features/waiting/rank_accountant.hpp"

#include "features/explain/records.hpp"
#include "features/ranks/placement.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_accounted_processes = 512;
constexpr std::size_t max_rank_places = 4000;
constexpr std::size_t max_followed_passes = 4096;
constexpr std::size_t max_observed_gpus = 256;
constexpr std::size_t kept_alarms = 16;
constexpr std::size_t regions_kept_of_rank = 8;
// The samples of a run in progress are written up to this long after its rows.
constexpr micros samples_written_within = 4s;
constexpr micros rank_recorded_within = 2s;

std::optional<double> util_during(const trend& over_time, time_interval span) {
    trend_slot sum;
    for (std::size_t i = 0; i < over_time.slots().size(); ++i) {
        const nanos middle = over_time.start_of(i) + over_time.width() / 2;
        if (middle >= span.begin && middle < span.end) sum.merge(over_time.slots()[i]);
    }
    return sum.mean(metric::util);
}

// Without an index, it is the only GPU on which the job has memory, or the only one.
std::optional<rank_gpu> gpu_of_rank(std::optional<int> index, const summary& run,
                                    const rank_summary& recording) {
    std::vector<const gpu_summary*> cards;
    for (const gpu_summary& gpu : run.gpus) {
        if (!gpu.mig && (!index || gpu.index == *index)) cards.push_back(&gpu);
    }
    if (cards.size() > 1)
        std::erase_if(cards, [](auto* gpu) { return !(gpu->mean(metric::job_memory) > 0); });
    if (cards.size() != 1) return std::nullopt;
    const gpu_summary& gpu = *cards[0];
    const time_interval loop =
        run.steady ? run.steady->interval() : time_interval{run.begin(), run.end()};
    // An idle GPU lowers its clock by itself.
    const bool is_busy = gpu.mean(metric::util) >= 0.5;
    return rank_gpu{gpu.index, key_in_job(gpu.uuid.value_or(gpu.label()), recording), gpu.name,
                    util_during(gpu.over_time, loop),
                    is_busy ? gpu.mean(metric::sm_clock) : std::nullopt};
}

void keep_longest_passes(std::map<std::string, region_passes>& regions) {
    while (regions.size() > regions_kept_of_rank) {
        regions.erase(std::ranges::min_element(
            regions, {}, [](const auto& each) { return each.second.seconds(); }));
    }
}

}  // namespace

process_account& rank_accountant::of(int pid, nanos t) {
    if (const auto known = processes_.find(pid); known != processes_.end()) return known->second;
    if (processes_.size() >= max_accounted_processes) {
        processes_.erase(std::ranges::min_element(processes_, {}, [](const auto& each) {
            return std::pair(each.second.standing(), each.second.last_seen());
        }));
    }
    return processes_.try_emplace(pid, floor_micros(t)).first->second;
}

std::optional<int> rank_accountant::number_of(rank_place place) {
    if (const auto known = place_numbers_.find(place); known != place_numbers_.end())
        return known->second;
    if (places_.size() >= max_rank_places) return std::nullopt;
    const auto number = static_cast<int>(places_.size());
    place_numbers_.emplace(place, number);
    places_.push_back(std::move(place));
    return number;
}

void rank_accountant::add(const job_process& process) { of(process.pid, process.t).add(process); }

void rank_accountant::add(const stack_sample& sample) {
    last_sample_ = sample.t;
    const auto known = processes_.find(sample.pid);
    if (sample.thread != sample.pid || known == processes_.end()) return;
    process_account& process = known->second;
    if (!recording_.rank && !process.facts().rank && !process.nccl_rank()) return;
    const bool uses_gpu = process.facts().uses_gpu;
    const std::tuple key(sample.frame, sample.state, uses_gpu);
    auto place = places_of_samples_.find(key);
    if (place == places_of_samples_.end()) {
        const auto stack = frames_.stack_of(sample.frame);
        if (stack.empty() || stack.back()->file == "<unknown>") return;
        place = places_of_samples_
                    .emplace(key, number_of(place_of_sample(stack, sample.state, uses_gpu)))
                    .first;
    }
    if (place->second) process.add_sample(sample, *place->second, places_);
}

void rank_accountant::add_alarm(micros t) {
    if (!alarms_.empty() && alarms_.back() == t) return;
    if (alarms_.size() >= kept_alarms) alarms_.erase(alarms_.begin());
    alarms_.push_back(t);
}

void rank_accountant::add(const thread_dump& thread) {
    if (!thread.is_main()) return;
    add_alarm(thread.t);
    if (dump_times_.empty() || dump_times_.back() != thread.t) dump_times_.push_back(thread.t);
    if (dump_times_.size() > kept_alarms) dump_times_.erase(dump_times_.begin());
    process_account& process = of(thread.pid, thread.t);
    if (thread.rank && !process.facts().rank) {
        job_process facts = process.facts();
        facts.rank = thread.rank;
        facts.uses_gpu = thread.uses_gpu;
        process.add(facts);
    }
    auto place = place_of_dump(thread);
    process.add_dump(thread.t, place ? number_of(std::move(*place)) : std::nullopt, places_);
}

void rank_accountant::add(const region_edge& edge) {
    if (edge.kind == edge_kind::begin) {
        const auto known = processes_.find(edge.pid);
        // A rank's first passes may come before the record that says which rank it is.
        const bool may_be_rank = recording_.rank || known == processes_.end() ||
                                 edge.t < known->second.first_seen() + rank_recorded_within ||
                                 known->second.facts().rank || known->second.nccl_rank();
        if (may_be_rank && open_passes_.size() < max_followed_passes)
            open_passes_.try_emplace(edge.pass, open_pass{edge.pid, edge.name, edge.t});
        return;
    }
    const auto pass = open_passes_.find(edge.pass);
    if (pass == open_passes_.end()) return;
    const auto& [pid, name, begin] = pass->second;
    if (edge.kind == edge_kind::end) of(pid, begin).add_pass(name, begin, edge.t);
    open_passes_.erase(pass);
}

void rank_accountant::take_traced_kernels(nanos until) {
    timed_until_ = until;
    for (const collective_timer::kernel& each : timer_.take(until))
        of(each.timed.pid, each.timed.begin).add(each.timed, true);
}

void rank_accountant::add(const gpu_op_event& op) {
    if (!op.is_timed()) return;
    traced_until_ = std::max(traced_until_.value_or(op.end()), op.end());
    timer_.add(op);
    if (timer_.held() > 0 && timer_.latest() > timed_until_ + 1s)
        take_traced_kernels(timer_.latest() - 500ms);
}

void rank_accountant::add(const window_digest& digest) {
    if (!digest.gpu || (windows_.size() >= max_observed_gpus && !windows_.contains(*digest.gpu)))
        return;
    windows_.try_emplace(*digest.gpu, rank_account::first_slot_width, rank_account::max_slots)
        .first->second.spread(
            digest.t, digest.t + digest.duration,
            [](device_slot& slot, nanos part) { slot.observed_s += to_seconds(part); });
}

// Under `srun gpu_monitor torchrun`, torchrun has Slurm's rank, which is that of its node.
bool rank_accountant::is_launcher(int pid) const {
    const auto rank = processes_.at(pid).facts().rank;
    return std::ranges::any_of(processes_, [&](const auto& each) {
        const job_process& child = each.second.facts();
        return child.parent == pid && child.rank && child.rank != rank;
    });
}

rank_accountant::rank_processes rank_accountant::processes_by_rank() const {
    const auto rank_of = [&](const process_account& process) {
        return process.facts().rank ? process.facts().rank : recording_.rank;
    };
    // Processes that a job spawns by itself have no rank in their environment, or all have the
    // same.
    std::map<std::optional<int>, std::set<int>> nccl_ranks;
    std::set<int> own_ranks;
    for (const auto& [pid, process] : processes_) {
        if (const auto rank = process.nccl_rank()) nccl_ranks[rank_of(process)].insert(*rank);
        if (process.facts().rank && !is_launcher(pid)) own_ranks.insert(*process.facts().rank);
    }
    const bool goes_by_nccl = std::ranges::any_of(
        nccl_ranks, [](const auto& each) { return !each.first || each.second.size() > 1; });
    const bool is_one_rank =
        own_ranks.empty() || own_ranks == std::set{recording_.rank.value_or(-1)};
    rank_processes found;
    for (const auto& [pid, process] : processes_) {
        const auto rank = goes_by_nccl  ? process.nccl_rank()
                          : is_one_rank ? rank_of(process)
                                        : process.facts().rank;
        if (rank && !is_launcher(pid)) found[*rank].push_back(pid);
    }
    if (found.empty() && recording_.rank) found[*recording_.rank];
    if (!found.empty()) return found;
    for (const auto& [pid, process] : processes_) {
        if (std::get<0>(process.standing())) found[0].push_back(pid);
    }
    return found;
}

std::optional<micros> rank_accountant::end_of(const process_account& process,
                                              const summary& run) const {
    const micros seen = process.last_seen();
    const auto later_dump = std::ranges::upper_bound(dump_times_, seen);
    if (process.last_weight() == micros{})  // only dumps show it
        return later_dump != dump_times_.end() ? std::optional(*later_dump - 1us) : std::nullopt;
    const micros missed = seen + std::max<micros>(1s, 4 * process.last_weight());
    const bool is_gone = last_sample_ > missed || later_dump != dump_times_.end() ||
                         (!run.restriction && run.elapsed > missed + samples_written_within);
    return is_gone ? std::optional(seen) : std::nullopt;
}

rank_account rank_accountant::account_of(const std::vector<int>& pids, const summary& run) const {
    // Of equals, a parent is taken before its workers, and a restarted rank's last try. But a short
    // evaluation that follows the training is taken only if it may have hung.
    const auto replaces = [&](const process_account& later, const process_account& earlier) {
        const bool may_have_hung = run.failed() || run.complete != true ||
                                   (!alarms_.empty() && alarms_.back() > later.first_seen());
        return later.first_seen() > earlier.last_seen() &&
               (may_have_hung || 2 * (later.last_seen() - later.first_seen()) >=
                                     earlier.last_seen() - earlier.first_seen());
    };
    const process_account* chosen = nullptr;
    int chosen_pid = 0;
    for (const int pid : pids) {
        const process_account& each = processes_.at(pid);
        const bool is_better = chosen == nullptr || each.standing() > chosen->standing() ||
                               (each.standing() == chosen->standing() &&
                                (replaces(each, *chosen) || chosen->facts().parent == pid));
        if (is_better) std::tie(chosen, chosen_pid) = std::pair(&each, pid);
    }
    rank_account made = chosen != nullptr ? chosen->result() : rank_account{};
    for (const int pid : pids) {
        const auto& regions = processes_.at(pid).regions();
        made.regions.insert(regions.begin(), regions.end());
    }
    keep_longest_passes(made.regions);
    made.gpu = gpu_of_rank(chosen != nullptr ? chosen->gpu() : std::nullopt, run, recording_);
    if (chosen == nullptr) return made;
    made.pid = chosen_pid;
    made.ended = end_of(*chosen, run);
    if (traced_until_) {
        made.traced_until = floor_micros(*traced_until_);
    } else if (const auto seen = windows_.find(chosen->gpu().value_or(-1));
               seen != windows_.end() && !made.device_time.slots().empty()) {
        made.device_time.merge(seen->second);
    }
    return made;
}

void rank_accountant::place_calls(rank_account& account) {
    std::set<int> frames;
    for (const auto& record : account.counts) {
        for (const communicator_count& count : record)
            frames.insert(count.recent_frames.begin(), count.recent_frames.end());
    }
    for (const int frame : frames) {
        const auto stack = frames_.stack_of(frame);
        if (stack.empty()) continue;
        const rank_place place = place_of_sample(stack, thread_state::running, true);
        if (const auto number = place.is_users ? number_of(place) : std::nullopt)
            account.places_of_calls[frame] = *number;
    }
}

std::vector<rank_account> rank_accountant::finish(const summary& run) && {
    take_traced_kernels(nanos::max());
    std::vector<rank_account> accounts;
    for (const auto& [rank, pids] : processes_by_rank()) {
        rank_account& made = accounts.emplace_back(account_of(pids, run));
        made.rank = rank;
        made.host = recording_.host;
        place_calls(made);
        made.alarms = alarms_;
        made.recorded_until = run.whole_run().elapsed;
        made.is_open_ended = run.complete != true;
        made.has_failed = run.failed();
        if (!made.ended && !made.is_open_ended) made.ended = made.recorded_until;
        if (run.steady) made.loop = run.steady->interval();
    }
    const auto places = std::make_shared<const std::vector<rank_place>>(std::move(places_));
    for (rank_account& each : accounts) each.places = places;
    return accounts;
}

}  // namespace gpumon
