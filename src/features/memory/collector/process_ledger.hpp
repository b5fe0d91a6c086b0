// The allocations that one process holds. It posts each change to the ledger of its card.
#pragma once

#include <functional>
#include <map>

#include "features/memory/collector/card_ledger.hpp"
#include "features/memory/collector/failure_log.hpp"

namespace gpumon {

// The job can write anywhere in its shared memory, so no event is trusted.
class process_ledger {
public:
    // `site_id` gives the recording's id for one of the process's sites.
    process_ledger(int pid, std::function<int(std::uint32_t)> site_id)
        : pid_(pid), site_id_(std::move(site_id)), failures_(pid) {}

    // `card` is that of the event's device, or null if it is not recorded. It must outlive this.
    void add(const trace::allocation_event& event, micros t, card_ledger* card, batch& out);
    bool uses(card_ledger* card) const { return shares_.contains(card); }
    failure_log& failures() { return failures_; }
    void end(micros t, batch& out);

private:
    struct pool_share : allocator_stake {
        bool is_read = false;
        double cached_at_reading = 0;
        double reported_peak = 0;
    };
    struct card_share {
        std::array<pool_share, trace::allocator_names.size()> allocators{};
        double context = 0;
    };
    struct block {
        card_ledger* card;
        trace::allocator who;
        int site;
        double bytes;
        std::uint64_t context = 0;
        int references = 1;
    };
    using block_map = std::unordered_map<std::uint64_t, block>;

    pool_share& share_of(card_ledger* card, trace::allocator who);
    void set_share(card_ledger* card, trace::allocator who, double held, double live);
    void post(const block& changed, double sign);
    void hold(block_map& blocks, std::uint64_t key, const block& added);
    void release(block_map& blocks, std::uint64_t key);
    void release_if(auto applies);
    void unmap(std::uint64_t address, std::uint64_t bytes);
    void add_without_card(const trace::allocation_event& event);
    void change_tensor(const trace::allocation_event& event, card_ledger* card);
    void read_pool(const trace::allocation_event& event, card_ledger* card);
    void fail(const trace::allocation_event& event, card_ledger* card, batch& out);

    int pid_;
    std::function<int(std::uint32_t)> site_id_;
    failure_log failures_;
    micros now_{};
    std::map<card_ledger*, card_share> shares_;
    block_map by_address_;
    block_map by_handle_;
    block_map tensors_;
    std::map<std::uint64_t, std::uint64_t> mapped_handles_;  // by address
};

}  // namespace gpumon
