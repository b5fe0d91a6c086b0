#include "features/memory/collector/card_ledger.hpp"

#include <algorithm>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// The periods grow with the run, so that a day gives 15,000 samples and 500 floors.
constexpr micros min_owner_sample_period = 100ms;
constexpr int owner_samples_per_age = 2000;
constexpr micros min_floor_period = 250ms;
constexpr int floors_per_age = 50;
// A floor that has risen by this share of the card is written at once, to show a fast, late leak.
constexpr double notable_floor_rise = 0.01;

constexpr std::size_t max_sites_in_account = 2048;
constexpr std::size_t max_sites_in_floor = 64;

// A row's reading may be this much older than its time, or newer than an allocation's report.
constexpr micros row_reading_slack = 100ms;

}  // namespace

std::vector<memory_owner> card_balance::owners() const {
    std::vector<memory_owner> all;
    const auto add = [&](const char* kind, std::size_t who, double bytes) {
        if (bytes == 0) return;
        all.push_back({kind, {}, bytes});
        if (who != 0) all.back().name = trace::allocator_names.at(who);
    };
    for (std::size_t who = 0; who < stakes.size(); ++who) {
        const auto& [held_here, live_here, unread] = stakes.at(who);
        const bool is_pool = keeps_pool(static_cast<trace::allocator>(who));
        add(owner_kind::live, who, live_here);
        add(owner_kind::pool, who, unread);
        add(is_pool ? owner_kind::cached : owner_kind::library, who,
            held_here - live_here - unread);
    }
    add(owner_kind::context, 0, context);
    add(owner_kind::other_processes, 0, other_processes);
    add(owner_kind::unexplained, 0, beyond_held - context - other_processes);
    std::ranges::stable_sort(all, std::greater{}, &memory_owner::bytes);
    return all;
}

bool shows_kernels(const readings& values) {
    const auto active = values[metric::sm_active];
    return active ? *active >= 0.005 : values[metric::util] >= 0.05;
}

bool card_ledger::is_exact() const {
    const auto stake = [&](trace::allocator who) {
        return now_.stakes.at(static_cast<std::size_t>(who));
    };
    using enum trace::allocator;
    return stake(pytorch).unread + stake(jax).held + stake(cupy).held + stake(tensorflow).held == 0;
}

void card_ledger::change_site(int site, double bytes, double count) {
    site_tally& tally = sites_[site];
    tally.now.site = site;
    if (std::exchange(tally.saved_for_peak, peak_number_) != peak_number_)
        tally.at_peak = tally.now;
    tally.now.bytes += bytes;
    tally.now.count += count;
    tally.floor = std::min(tally.floor, tally.now.bytes);
}

void card_ledger::take_peak(micros t) {
    peak_ = now_;
    peak_at_ = t;
    ++peak_number_;
}

void card_ledger::change_stake(trace::allocator who, const allocator_stake& from,
                               const allocator_stake& to, micros t) {
    if (!std::exchange(is_used_, true)) floor_began_ = recent_floor_began_ = t;
    allocator_stake& sum = now_.stakes.at(static_cast<std::size_t>(who));
    sum.held += to.held - from.held;
    sum.live += to.live - from.live;
    sum.unread += to.unread - from.unread;
    now_.held += to.held - from.held;
    now_.live += to.live - from.live;
    if (to.held != from.held) held_changed_at_ = t;
    has_freed_ = has_freed_ || to.live < from.live;

    sample_peak_ = std::max(sample_peak_, now_.live);
    floor_ = std::min(floor_, now_.live);
    recent_floor_ = std::min(recent_floor_, now_.live);
    if (now_.live > peak_.live ||
        (now_.live == peak_.live && (now_.held > peak_.held || to.unread < from.unread) &&
         now_.held >= peak_.held))
        take_peak(t);
}

void card_ledger::set_beyond_held(double bytes, micros t) {
    const double gained = bytes - std::exchange(now_.beyond_held, bytes);
    if (loading_ && gained > 0) {
        code_bytes_[loading_->pid] += gained;
        now_.context += gained;
    }
    if (loading_ && t > loading_->t + row_reading_slack) loading_.reset();
    // If the owners then hold more than the card does, that gain was not all code.
    for (auto& [pid, code] : code_bytes_) {
        const double excess = std::clamp(now_.context + now_.other_processes - bytes, 0.0, code);
        code -= excess;
        now_.context -= excess;
    }
}

void card_ledger::read_in_job(double used, double capacity, micros t) {
    capacity_ = capacity;
    set_beyond_held(used - now_.held, t);
    last_row_.reset();
    if (now_.live == peak_.live && now_.held == peak_.held) take_peak(t);
}

// Before a process's first allocation, all that it has added to the card is its context and code.
double card_ledger::read_context(double used, double capacity, micros t) {
    const double added = std::max(used - now_.held - now_.context - now_.other_processes, 0.0);
    now_.context += added;
    read_in_job(used, capacity, t);
    return added;
}

void card_ledger::give_back_context(int pid, double bytes, micros t) {
    if (const auto code = code_bytes_.extract(pid)) bytes += code.mapped();
    if (loading_ && loading_->pid == pid) loading_.reset();
    now_.context -= bytes;
    now_.beyond_held -= bytes;
    held_changed_at_ = t;
}

void card_ledger::read_row(const readings& values, micros t) {
    has_worked_ = has_worked_ || shows_kernels(values);
    const auto used = values[metric::memory_usage];
    if (!used) return;
    if (const auto free = values[metric::memory_free]; free && capacity_ == 0)
        capacity_ = *used + *free;
    // In a container the driver's list may be of no use. The first row is from before the job.
    if (!knows_other_processes_) read_other_processes(*used);
    // A row counts once it is known that nothing was allocated around it.
    if (last_row_ && t - last_row_->t < row_reading_slack) return;
    if (last_row_ && last_row_->t - held_changed_at_ > row_reading_slack)
        set_beyond_held(last_row_->used - now_.held, last_row_->t);
    last_row_ = {t, *used};
}

void card_ledger::read_other_processes(double bytes) {
    if (!std::exchange(knows_other_processes_, true)) now_.beyond_held += bytes;
    now_.other_processes = bytes;
}

memory_snapshot card_ledger::snapshot(const char* kind, micros t, std::size_t max_sites,
                                      auto bytes_of) const {
    memory_snapshot made{t, index_, kind, 0, capacity_};
    made.is_partial = is_partial_;
    made.pool_limit_bytes = pool_limit_;
    for (const auto& [site, tally] : sites_) {
        if (const site_bytes part = bytes_of(tally); part.bytes > 0) made.sites.push_back(part);
    }
    std::ranges::sort(made.sites, {},
                      [](const site_bytes& each) { return std::pair(-each.bytes, each.site); });
    made.sites.resize(std::min(made.sites.size(), max_sites));
    return made;
}

memory_snapshot card_ledger::snapshot_of_failure(const card_balance& balance, micros t) const {
    memory_snapshot made = snapshot(snapshot_kind::failure, t, max_sites_in_account,
                                    [](const site_tally& tally) { return tally.now; });
    made.live_bytes = balance.live;
    made.owners = balance.owners();
    return made;
}

void card_ledger::write_sample(micros t, batch& out) {
    memory_sample made{last_sample_.t, slot_, std::exchange(sample_peak_, now_.live), now_.live};
    for (const memory_owner& owner : now_.owners()) {
        memory_sample::fields(made, [&]<typename Value>(const char* name, Value& sum, auto...) {
            if constexpr (std::is_same_v<Value, double>) {
                if (owner.kind == name && owner.kind != owner_kind::live) sum += owner.bytes;
            }
        });
    }
    sampled_at_ = t;
    if (made == last_sample_) return;
    made.t = t;
    out.add(last_sample_ = made);
}

void card_ledger::write_floor(micros t, batch& out) {
    memory_snapshot made =
        snapshot(snapshot_kind::floor, t, max_sites_in_floor, [](const site_tally& tally) {
            return site_bytes{tally.now.site, tally.floor, tally.now.count};
        });
    made.live_bytes = std::exchange(floor_, now_.live);
    // Any step in PyTorch frees tensors, whereas kernels that initialise a model's weights do not.
    const bool has_tensors =
        now_.stakes.at(static_cast<std::size_t>(trace::allocator::pytorch)).live > 0;
    made.has_worked = has_worked_ && (has_freed_ || !has_tensors);
    has_worked_ = has_freed_ = false;
    out.add(std::move(made));
    for (auto& [site, tally] : sites_) tally.floor = tally.now.bytes;
    floor_began_ = t;
    if (std::exchange(written_peak_number_, peak_number_) == peak_number_) return;
    made =
        snapshot(snapshot_kind::peak, peak_at_, max_sites_in_account, [&](const site_tally& tally) {
            return tally.saved_for_peak == peak_number_ ? tally.at_peak : tally.now;
        });
    made.live_bytes = peak_.live;
    made.owners = peak_.owners();
    out.add(std::move(made));
}

void card_ledger::write(micros t, bool is_last, batch& out) {
    if (!is_used_) return;
    if (is_last || t - sampled_at_ >= std::max(min_owner_sample_period, t / owner_samples_per_age))
        write_sample(t, out);
    if (!is_last && t - recent_floor_began_ < min_floor_period) return;
    const bool has_risen =
        capacity_ > 0 && recent_floor_ >= highest_floor_ + notable_floor_rise * capacity_;
    if (has_risen) highest_floor_ = recent_floor_;
    recent_floor_ = now_.live;
    recent_floor_began_ = t;
    if (is_last || has_risen || t - floor_began_ >= t / floors_per_age) write_floor(t, out);
}

}  // namespace gpumon
