#include "features/memory/analyser.hpp"

#include <algorithm>

#include "features/memory/diagnosis.hpp"
#include "features/memory/leak.hpp"
#include "features/memory/merge.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// A recording holds far fewer than these.
constexpr std::size_t max_snapshots_of_a_kind = 5000;
constexpr std::size_t max_ranked_processes = 10'000;
constexpr std::size_t max_lines_in_account = 100;
// A launcher may take this long to end the job after one of its processes.
constexpr micros max_time_to_end_job = 60s;

std::vector<const memory_snapshot*> in_time_order(const std::vector<memory_snapshot>& snapshots,
                                                  micros until = micros::max()) {
    std::vector<const memory_snapshot*> ordered;
    for (const memory_snapshot& each : snapshots) {
        if (each.t <= until) ordered.push_back(&each);
    }
    std::ranges::stable_sort(ordered, {}, &memory_snapshot::t);
    return ordered;
}

std::optional<bool> has_survived(const failed_allocation& failure, std::optional<bool> went_on,
                                 const run_outcome& outcome) {
    if (went_on == true || (outcome.exit_code == 0 && !outcome.failed())) return true;
    if (went_on == false && outcome.failed() && outcome.elapsed - failure.t < max_time_to_end_job)
        return false;
    return std::nullopt;
}

bool has_owner(const memory_account& account, std::string_view name) {
    return std::ranges::any_of(account.by_owner,
                               [&](const memory_owner& each) { return each.name == name; });
}

}  // namespace

void memory_feature::analyser::add(const stack_frame& frame, const run_state& /*state*/) {
    frameworks_.add(frame);
    lines_.add(frame);
}

void memory_feature::analyser::add(const job_process& process, const run_state& /*state*/) {
    if (process.rank && ranks_.size() < max_ranked_processes) ranks_[process.pid] = *process.rank;
}

std::optional<int> memory_feature::analyser::rank_of(int pid) const {
    const auto found = ranks_.find(pid);
    const auto is_other = [&](const auto& each) { return each.second != found->second; };
    if (found == ranks_.end() || std::ranges::none_of(ranks_, is_other)) return std::nullopt;
    return found->second;
}

void memory_feature::analyser::observe(const row& sample, const run_state& state) {
    for (std::size_t slot = 0; slot < std::min(cards_.size(), sample.gpus.size()); ++slot)
        cards_[slot].readings.add(sample.gpus[slot], to_seconds(state.since_last_row()));
}

void memory_feature::analyser::add(const memory_sample& sample, const run_state& /*state*/) {
    std::optional<double>& peak = cards_.at(sample.slot).sampled_peak;
    peak = std::max(peak.value_or(0), sample.live_peak);
}

void memory_feature::analyser::add(const memory_snapshot& snapshot, const run_state& state) {
    const std::vector<device>& gpus = state.facts().gpus;
    const auto gpu = std::ranges::find(gpus, snapshot.gpu, &device::index);
    if (gpu == gpus.end()) return;
    card& into = cards_[static_cast<std::size_t>(gpu - gpus.begin())];
    if (snapshot.kind == snapshot_kind::peak) {
        if (!into.peak || snapshot.t >= into.peak->t) into.peak = snapshot;
    } else if (snapshot.kind == snapshot_kind::floor) {
        if (into.floors.size() < max_snapshots_of_a_kind) into.floors.push_back(snapshot);
    } else if (snapshot.request && into.failures.size() < max_snapshots_of_a_kind) {
        into.failures.push_back(snapshot);
    }
}

void memory_feature::analyser::add(const region_memory& region, const run_state& /*state*/) {
    double& peak = region_peaks_[region.name];
    peak = std::max(peak, region.peak_bytes);
}

memory_account memory_feature::analyser::account_of(const memory_snapshot& snapshot) const {
    memory_account account{.t = snapshot.t,
                           .gpu = snapshot.gpu,
                           .live_bytes = snapshot.live_bytes,
                           .by_owner = snapshot.owners,
                           .by_line = lines_.sum(snapshot.sites)};
    for (const memory_owner& each : snapshot.owners) account.used_bytes += each.bytes;
    if (snapshot.capacity_bytes > 0) account.capacity_bytes = snapshot.capacity_bytes;
    account.by_line.resize(std::min(account.by_line.size(), max_lines_in_account));
    return account;
}

memory_summary memory_feature::analyser::summarise_peak(const card& from, int gpu) const {
    memory_summary made{{.gpu = gpu}, from.sampled_peak};
    // An account is kept only of the run's peak so far, which a restriction may leave out.
    if (!from.peak || from.peak->live_bytes < from.sampled_peak) return made;
    made = {account_of(*from.peak), from.peak->live_bytes};
    made.peak_is_lower_bound = has_owner(made, "CuPy") || from.peak->is_partial ||
                               std::ranges::any_of(from.floors, &memory_snapshot::is_partial);
    if (made.bytes_of(owner_kind::pool) > 0) {
        made.peak_bytes.reset();
    } else if (made.capacity_bytes) {
        made.room_bytes = std::max(*made.capacity_bytes - made.used_bytes, 0.0) +
                          made.bytes_of(owner_kind::cached);
        made.pool_limit_bytes = from.peak->pool_limit_bytes;
        if (const auto limit = made.pool_limit_bytes)
            made.room_bytes = std::clamp(*limit - made.live_bytes, 0.0, *made.room_bytes);
    }
    return made;
}

bool memory_feature::analyser::add_failures(const card& from, summary& run,
                                            memory_summary& into) const {
    std::optional<evidence::out_of_memory> last_unsurvived;
    for (const memory_snapshot* each : in_time_order(from.failures)) {
        const failed_request request = each->request.value_or(failed_request{});
        failed_allocation failure{account_of(*each), request.bytes, {}, request.by, request.times};
        if (const code_place* place = lines_.place_of(request.site))
            failure.location = source_location{place->file, place->line};
        failure.rank = rank_of(request.pid);
        failure.survived = has_survived(failure, request.went_on, run.whole_run());
        const auto seen =
            diagnose_failure(failure, find_leak(in_time_order(from.floors, each->t), lines_, true));
        failure.diagnosis = evidence::out_of_memory::names.at(static_cast<std::size_t>(seen.why));
        if (failure.survived != true) last_unsurvived = seen;
        into.failed_allocations.push_back(std::move(failure));
    }
    if (last_unsurvived) run.judged.add(finding_of(*last_unsurvived));
    return last_unsurvived.has_value();
}

void memory_feature::analyser::add_card(std::size_t slot, summary& run) const {
    const card& from = cards_[slot];
    if (!from.sampled_peak && !from.peak && from.failures.empty()) return;
    gpu_summary& gpu = run.gpus[slot];
    memory_summary found = summarise_peak(from, gpu.index);
    gpu.live_peak_bytes = found.peak_bytes;
    gpu.is_memory_accounted =
        found.peak_bytes && std::ranges::none_of(from.floors, &memory_snapshot::is_partial);
    if (!add_failures(from, run, found)) {
        if (auto leak = find_leak(in_time_order(from.floors), lines_, false)) {
            if (found.failed_allocations.empty()) leak->room_bytes = found.room_bytes;
            run.judged.add(finding_of(*leak));
        }
    }
    merge_memory(run.memory, std::move(found));
}

void memory_feature::analyser::finish(summary& run, const run_state& /*state*/) const {
    for (std::size_t slot = 0; slot < cards_.size(); ++slot) {
        run.gpus[slot].preallocated = cards_[slot].readings.find_pool(frameworks_);
        run.gpus[slot].final_memory_share = cards_[slot].readings.final_share();
        add_card(slot, run);
    }
    // A region's peak is recorded only as it rises, so that of a part of the run is unknown.
    if (!run.memory || run.restriction) return;
    for (const auto& [name, bytes] : region_peaks_) run.memory->regions.push_back({name, bytes});
    std::ranges::stable_sort(run.memory->regions, std::greater{}, &region_live_peak::peak_bytes);
}

}  // namespace gpumon
