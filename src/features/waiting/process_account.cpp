#include "features/waiting/process_account.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kept_recent_stays = 256;
constexpr std::size_t kept_long_stays = 64;
constexpr micros long_stay = 700ms;
constexpr std::size_t kept_rank_dumps = 8;
constexpr std::size_t max_rank_regions = 64;
constexpr std::size_t kept_count_records = 6;
constexpr std::size_t max_rank_communicators = 512;
constexpr std::size_t max_numbered_calls = 4096;

// Every rank keeps the same calls. They are kept in runs of 16, and scattered by a hash, because an
// even stride could miss the one call of each step in which the ranks wait.
bool is_kept_call(std::uint32_t number, std::uint32_t thinning) {
    return (((number / 16) * 0x9E3779B1U) >> 8U) % thinning == 0;
}

void drop_old_short_stays(std::vector<rank_stay>& stays) {
    const auto recent = stays.end() - kept_recent_stays;
    stays.erase(
        std::remove_if(stays.begin(), recent,
                       [](const rank_stay& each) { return each.end - each.begin < long_stay; }),
        recent);
    if (stays.size() > kept_recent_stays + kept_long_stays)
        stays.erase(stays.begin(), stays.end() - kept_recent_stays - kept_long_stays);
}

}  // namespace

void process_account::add(const job_process& process) {
    // A process that has released its GPU, as it does at exit, used it all the same.
    const job_process before = std::exchange(facts_, process);
    facts_.uses_gpu = facts_.uses_gpu || before.uses_gpu;
    if (facts_.gpus.empty()) facts_.gpus = before.gpus;
    if (!facts_.rank) facts_.rank = before.rank;
}

void process_account::add_stay(const stack_sample& sample, int place,
                               const std::vector<rank_place>& places) {
    std::vector<rank_stay>& stays = account_.stays;
    const rank_place& now = places[static_cast<std::size_t>(place)];
    if (!stays.empty()) {
        const rank_place& before = places[static_cast<std::size_t>(stays.back().place)];
        if (before.is_same_line(now) && before.collective == now.collective) {
            stays.back().end = sample.t;
            // A thread that waits may be seen running as it begins to, and for a moment later on.
            if (now.level > before.level) stays.back().place = place;
            return;
        }
    }
    stays.push_back({sample.t - sample.weight / 2, sample.t, place});
    if (stays.size() >= 2 * kept_recent_stays + kept_long_stays) drop_old_short_stays(stays);
}

void process_account::add_sample(const stack_sample& sample, int place,
                                 const std::vector<rank_place>& places) {
    const rank_place& where = places[static_cast<std::size_t>(place)];
    host_slot& slot = account_.host_time.at(sample.t);
    slot.add(place, to_seconds(sample.weight));
    ++slot.samples;
    add_stay(sample, place, places);
    account_.communicates = account_.communicates || where.communicates;
    if (where.level >= wait_level::for_device && !where.is_setup)
        account_.waits = {account_.waits ? account_.waits->begin : sample.t, sample.t};
    account_.last_sample = sample.t;
    last_seen_ = std::max(last_seen_, sample.t);
    last_weight_ = sample.weight;
}

void process_account::add_dump(micros t, std::optional<int> place,
                               const std::vector<rank_place>& places) {
    last_seen_ = std::max(last_seen_, t);
    if (!place) return;
    if (account_.dumps.size() >= kept_rank_dumps) account_.dumps.erase(account_.dumps.begin());
    account_.dumps.push_back({t, t, *place});
    account_.communicates =
        account_.communicates || places[static_cast<std::size_t>(*place)].communicates;
}

void process_account::add_pass(const std::string& name, nanos begin, nanos end) {
    last_seen_ = std::max(last_seen_, floor_micros(end));
    if (account_.regions.size() < max_rank_regions || account_.regions.contains(name))
        account_.regions[name].add(to_seconds(begin), to_seconds(end));
}

void process_account::add(const communicator_count& count) {
    auto& records = account_.counts;
    if (records.empty() || records.back().front().t != count.t) {
        if (!records.empty() && !records.back().front().is_settled) records.pop_back();
        if (records.size() >= kept_count_records) records.erase(records.begin());
        records.emplace_back();
    }
    if (records.back().size() < max_rank_communicators) records.back().push_back(count);
    account_.communicates = account_.communicates || count.size > 1;
}

void process_account::keep_call(const timed_collective& kernel) {
    const auto number = static_cast<std::uint32_t>(kernel.number);
    std::vector<numbered_call>& calls = account_.calls;
    if (calls.size() >= max_numbered_calls && call_thinning_ < 1U << 24U) {
        call_thinning_ *= 2;
        std::erase_if(calls,
                      [&](const auto& each) { return !is_kept_call(each.number, call_thinning_); });
    }
    if (calls.size() >= max_numbered_calls || !is_kept_call(number, call_thinning_)) return;
    const auto seconds = [](nanos time) { return static_cast<float>(to_seconds(time)); };
    calls.push_back({number, kernel.communicator, seconds(kernel.begin), seconds(kernel.duration),
                     seconds(kernel.overlap), static_cast<float>(kernel.bytes), kernel.kind});
}

void process_account::add(const timed_collective& kernel, bool is_from_trace) {
    account_.communicates = true;
    kernels_gpu_ = kernel.gpu;
    if (kernel.number > 0) keep_call(kernel);
    if (kernel.is_at_edge != 0) return;
    time_slots<device_slot>& slots = is_from_trace ? from_trace_ : account_.device_time;
    const double overlapped =
        to_seconds(kernel.overlap) / std::max(to_seconds(kernel.duration), 1e-9);
    slots.spread(kernel.begin, kernel.begin + kernel.duration, [&](device_slot& slot, nanos part) {
        slot.kinds[index_of(kernel.kind)].time_s += to_seconds(part);
        slot.kinds[index_of(kernel.kind)].overlap_s += to_seconds(part) * overlapped;
    });
    device_slot& first = slots.at(kernel.begin);
    ++first.kinds[index_of(kernel.kind)].calls;
    first.computing_s += to_seconds(kernel.computing);
}

std::optional<int> process_account::nccl_rank() const {
    if (account_.counts.empty()) return std::nullopt;
    const auto& largest =
        *std::ranges::max_element(account_.counts.back(), {}, &communicator_count::size);
    return largest.size > 1 && largest.rank >= 0 ? std::optional(largest.rank) : std::nullopt;
}

std::tuple<bool, bool, bool> process_account::standing() const {
    return {account_.communicates, facts_.uses_gpu, !account_.regions.empty()};
}

std::optional<int> process_account::gpu() const {
    if (kernels_gpu_ || facts_.gpus.empty()) return kernels_gpu_;
    return facts_.gpus.back();  // a stray context is on the first GPU
}

rank_account process_account::result() const {
    rank_account made = account_;
    made.uses_gpu = facts_.uses_gpu || kernels_gpu_;
    if (made.device_time.slots().empty()) made.device_time = from_trace_;
    return made;
}

}  // namespace gpumon
