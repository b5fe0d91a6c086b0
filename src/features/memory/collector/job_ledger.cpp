#include "features/memory/collector/job_ledger.hpp"

#include <algorithm>

#include "features/regions/library_ranges.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr micros ledger_write_period = 10ms;

}  // namespace

void job_ledger::set_gpus(const std::vector<device>& gpus) {
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        cards_.try_emplace(slot, slot, gpus[slot].index);
        // A job under MIG sees its slice, and the card's readings are of all the slices.
        if (gpus[slot].is_divided) divided_cards_.insert(slot);
    }
}

int job_ledger::site_id(site_key site) {
    const auto [known, is_new] = site_ids_.try_emplace(site, static_cast<int>(sites_.size()));
    if (is_new) sites_.push_back(site);
    return known->second;
}

void job_ledger::begin_process(int process, int pid) {
    processes_.try_emplace(process, pid, [this, process](std::uint32_t site) {
        return site_id({process, site});
    });
}

void job_ledger::end_process(int process, micros t, batch& out) {
    if (auto ended = processes_.extract(process)) ended.mapped().end(t, out);
}

void job_ledger::raise_region_peaks(const card_ledger& card, micros t) {
    if (open_regions_.empty() || !card.is_exact()) return;
    for (region_peak* region : open_regions_) {
        if (card.balance().live <= region->peak.peak_bytes) continue;
        region->peak.peak_bytes = card.balance().live;
        region->peak.t = t;
    }
}

void job_ledger::add(const process_allocation& allocation, batch& out) {
    write(allocation.t, false, out);
    const auto process = processes_.find(allocation.process);
    if (process == processes_.end()) return;
    card_ledger* card = allocation.slot ? &cards_.at(*allocation.slot) : nullptr;
    process->second.add(allocation.event, allocation.t, card, out);
    if (card != nullptr) raise_region_peaks(*card, allocation.t);
}

void job_ledger::add(const row& sample, batch& out) {
    write(sample.t, false, out);
    for (auto& [slot, card] : cards_) {
        if (slot >= sample.gpus.size() || divided_cards_.contains(slot)) continue;
        card.read_row(sample.gpus[slot], sample.t);
        if (process_ledger* user = only_user_of(card);
            user != nullptr && shows_kernels(sample.gpus[slot]))
            user->failures().note_work(card.index(), sample.t, out);
    }
}

process_ledger* job_ledger::only_user_of(card_ledger& card) {
    const auto uses = [&](const auto& each) { return each.second.uses(&card); };
    if (card.balance().other_processes > 0 || std::ranges::count_if(processes_, uses) != 1)
        return nullptr;
    return &std::ranges::find_if(processes_, uses)->second;
}

void job_ledger::add(const foreign_memory& reading, batch& /*out*/) {
    if (cards_.contains(reading.slot) && !divided_cards_.contains(reading.slot))
        cards_.at(reading.slot).read_other_processes(reading.bytes);
}

void job_ledger::add(const region_edge& edge, batch& /*out*/) {
    if (edge.kind != edge_kind::begin) {
        const auto pass = open_passes_.extract(edge.pass);
        if (pass && --pass.mapped()->open_passes == 0) open_regions_.erase(pass.mapped());
        return;
    }
    if (is_library_range(edge.name)) return;
    if (!regions_.contains(edge.name) && !region_names_.take(edge.name)) return;
    region_peak& region = regions_[edge.name];
    region.peak.name = edge.name;
    ++region.open_passes;
    open_passes_[edge.pass] = &region;
    open_regions_.insert(&region);
    for (const auto& [slot, card] : cards_) raise_region_peaks(card, floor_micros(edge.t));
}

void job_ledger::mark_partial() {
    for (auto& [slot, card] : cards_) card.mark_partial();
}

void job_ledger::name_site(int process, std::uint32_t site, int frame) {
    frames_[{process, site}] = frame;
    has_new_sites_ = true;
}

void job_ledger::write_sites(batch& out) {
    const std::size_t known = written_frames_.size();
    for (const memory_snapshot& snapshot : out.all<memory_snapshot>()) {
        for (const site_bytes& each : snapshot.sites) written_frames_.try_emplace(each.site);
        if (snapshot.request) written_frames_.try_emplace(snapshot.request->site);
    }
    if (!std::exchange(has_new_sites_, false) && written_frames_.size() == known) return;
    for (auto& [id, written] : written_frames_) {
        const auto [process, site] = sites_.at(static_cast<std::size_t>(id));
        const auto frame = frames_.find({process, site & ~trace::borrowed_site});
        if (frame != frames_.end() && std::exchange(written, frame->second) != frame->second)
            out.add(memory_site{id, frame->second, (site & trace::borrowed_site) != 0});
    }
}

void job_ledger::write(micros t, bool is_last, batch& out) {
    if (t < next_write_ && !is_last) return;
    next_write_ = t + ledger_write_period;
    for (auto& [slot, card] : cards_) card.write(t, is_last, out);
    for (auto& [number, process] : processes_) process.failures().write_if_due(t, out);
    if (!is_last && t - regions_written_at_ < std::max<micros>(1s, t / 10)) return;
    regions_written_at_ = t;
    for (auto& [name, region] : regions_) {
        if (std::exchange(region.written_bytes, region.peak.peak_bytes) < region.peak.peak_bytes)
            out.add(region.peak);
    }
}

}  // namespace gpumon
