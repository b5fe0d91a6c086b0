#include "features/memory/collector/process_ledger.hpp"

#include <algorithm>

namespace gpumon {
namespace {

using trace::allocation_kind;
using trace::allocator;

// No card has this much, and sums of such amounts stay exact.
double plausible_bytes(std::uint64_t bytes) {
    return static_cast<double>(std::min(bytes, std::uint64_t{1} << 46U));
}

}  // namespace

process_ledger::pool_share& process_ledger::share_of(card_ledger* card, allocator who) {
    return shares_[card].allocators.at(static_cast<std::size_t>(who));
}

void process_ledger::set_share(card_ledger* card, allocator who, double held, double live) {
    pool_share& share = share_of(card, who);
    held = std::max(held, 0.0);
    const allocator_stake changed{held, std::min(live, held),
                                  keeps_pool(who) && !share.is_read ? held : 0};
    card->change_stake(who, share, changed, now_);
    static_cast<allocator_stake&>(share) = changed;
}

// A pool's and a library's blocks have no line: the one that made them grow may own none of them.
void process_ledger::post(const block& changed, double sign) {
    const pool_share& share = share_of(changed.card, changed.who);
    const double held = share.held + sign * changed.bytes;
    const bool is_data = changed.who == allocator::program;
    if (is_data) changed.card->change_site(changed.site, sign * changed.bytes, sign);
    set_share(changed.card, changed.who, held, is_data ? held : share.live);
}

void process_ledger::hold(block_map& blocks, std::uint64_t key, const block& added) {
    if (const auto stale = blocks.extract(key)) post(stale.mapped(), -1);
    blocks.emplace(key, added);
    post(added, 1);
}

void process_ledger::release(block_map& blocks, std::uint64_t key) {
    const auto found = blocks.find(key);
    if (found == blocks.end() || --found->second.references > 0) return;
    post(found->second, -1);
    blocks.erase(found);
}

void process_ledger::release_if(auto applies) {
    std::erase_if(by_address_, [&](const auto& each) {
        if (!applies(each.second)) return false;
        post(each.second, -1);
        return true;
    });
}

void process_ledger::unmap(std::uint64_t address, std::uint64_t bytes) {
    auto next = mapped_handles_.lower_bound(address);
    for (; next != mapped_handles_.end() && next->first - address < bytes;
         next = mapped_handles_.erase(next))
        release(by_handle_, next->second);
}

void process_ledger::add_without_card(const trace::allocation_event& event) {
    switch (event.kind) {
        case allocation_kind::free: return release(by_address_, event.address);
        case allocation_kind::release: return release(by_handle_, event.handle);
        case allocation_kind::unmap: return unmap(event.address, event.bytes);
        case allocation_kind::destroy_context:
            return release_if([&](const block& each) { return each.context == event.handle; });
        case allocation_kind::load_code:
            for (const auto& [card, share] : shares_) card->note_code_loading(pid_, now_);
            return;
        case allocation_kind::map:
        case allocation_kind::retain:
            // Memory that another process has shared has no handle here.
            if (const auto found = by_handle_.find(event.handle); found != by_handle_.end()) {
                ++found->second.references;
                if (event.kind == allocation_kind::map)
                    mapped_handles_[event.address] = event.handle;
            }
            return;
        default: return;
    }
}

// The totals are PyTorch's own, so they hold even if some tensors were not seen.
void process_ledger::change_tensor(const trace::allocation_event& event, card_ledger* card) {
    if (const auto freed = tensors_.extract(event.address))
        freed.mapped().card->change_site(freed.mapped().site, -freed.mapped().bytes, -1);
    if (event.kind == allocation_kind::allocate_tensor) {
        const block added{card, allocator::pytorch, site_id_(event.site),
                          plausible_bytes(event.bytes)};
        tensors_.emplace(event.address, added);
        card->change_site(added.site, added.bytes, 1);
    }
    share_of(card, allocator::pytorch).is_read = true;
    set_share(card, allocator::pytorch, plausible_bytes(event.reserved),
              plausible_bytes(event.live));
}

void process_ledger::read_pool(const trace::allocation_event& event, card_ledger* card) {
    pool_share& share = share_of(card, event.who);
    share.is_read = true;
    if (event.handle > 0) card->set_pool_limit(plausible_bytes(event.handle));
    // The framework may also allocate past its pool.
    const double unpooled = std::max(share.held - plausible_bytes(event.reserved), 0.0);
    if (const double peak = plausible_bytes(event.bytes); peak > share.reported_peak) {
        share.reported_peak = peak;
        set_share(card, event.who, share.held, peak + unpooled);
    }
    set_share(card, event.who, share.held, plausible_bytes(event.live) + unpooled);
    share.cached_at_reading = share.held - share.live;
}

void process_ledger::fail(const trace::allocation_event& event, card_ledger* card, batch& out) {
    card_balance balance = card->balance();
    // A pool grows only for data, so what it has taken since it was last read is live.
    if (const pool_share& share = share_of(card, event.who);
        event.kind == allocation_kind::fail && share.is_read) {
        const double grown = std::max(share.held - share.live - share.cached_at_reading, 0.0);
        balance.stakes.at(static_cast<std::size_t>(event.who)).live += grown;
        balance.live += grown;
    }
    memory_snapshot failure = card->snapshot_of_failure(balance, now_);
    failure.request = {static_cast<double>(event.bytes), site_id_(event.site)};
    if (event.who != allocator::program)
        failure.request->by = trace::allocator_names.at(static_cast<std::size_t>(event.who));
    failures_.add(std::move(failure), event.kind == allocation_kind::fail && keeps_pool(event.who),
                  out);
}

void process_ledger::add(const trace::allocation_event& event, micros t, card_ledger* card,
                         batch& out) {
    if (static_cast<std::size_t>(event.who) >= trace::allocator_names.size()) return;
    now_ = t;
    const double bytes = plausible_bytes(event.bytes);
    add_without_card(event);
    if (card == nullptr) return;
    switch (event.kind) {
        case allocation_kind::allocate:
        case allocation_kind::create: {
            const block added{card, event.who, site_id_(event.site), bytes, event.handle};
            const bool has_handle = event.kind == allocation_kind::create;
            hold(has_handle ? by_handle_ : by_address_, has_handle ? event.handle : event.address,
                 added);
            return failures_.note_allocation(added.site, t, out);
        }
        case allocation_kind::allocate_tensor:
            change_tensor(event, card);
            return failures_.note_allocation(std::nullopt, t, out);
        case allocation_kind::free_tensor:
            change_tensor(event, card);
            return failures_.note_live(card->balance().live, t);
        case allocation_kind::fail_tensor: change_tensor(event, card); [[fallthrough]];
        case allocation_kind::fail: return fail(event, card, out);
        case allocation_kind::reset_device:
            return release_if([&](const block& each) { return each.card == card; });
        case allocation_kind::read_pool: return read_pool(event, card);
        case allocation_kind::read_card:
            return card->read_in_job(bytes, plausible_bytes(event.reserved), t);
        case allocation_kind::read_context:
            shares_[card].context += card->read_context(bytes, plausible_bytes(event.reserved), t);
            return;
        default: return;
    }
}

void process_ledger::end(micros t, batch& out) {
    now_ = t;
    failures_.end(t, out);
    for (const block_map* blocks : {&by_address_, &by_handle_, &tensors_}) {
        for (const auto& [key, each] : *blocks) {
            if (each.who == allocator::program || blocks == &tensors_)
                each.card->change_site(each.site, -each.bytes, -1);
        }
    }
    for (const auto& [card, share] : shares_) {
        card->give_back_context(pid_, share.context, t);
        for (std::size_t who = 0; who < share.allocators.size(); ++who)
            set_share(card, static_cast<allocator>(who), 0, 0);
    }
}

}  // namespace gpumon
