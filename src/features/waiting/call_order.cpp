#include "features/waiting/call_order.hpp"

#include <set>

#include "base/text/format.hpp"
#include "features/collectives/names.hpp"

namespace gpumon {
namespace {

// One rank's calls on one communicator, of the kinds that all its ranks make.
struct member_calls {
    std::size_t rank;  // its place among the accounts
    std::array<std::int64_t, collective_names.size()> calls{};
    std::int64_t total = 0;
    std::vector<collective_kind> recent = {};
    double last_bytes = 0;
    std::vector<int> recent_frames = {};

    int frame_at(std::int64_t position) const {
        const std::int64_t place = position - 1 - (total - std::ssize(recent_frames));
        return place >= 0 && place < std::ssize(recent_frames)
                   ? recent_frames[static_cast<std::size_t>(place)]
                   : no_frame;
    }
    // Which call was its `position`th, counted from 1, as far as `recent` reaches.
    std::optional<std::pair<collective_kind, std::int64_t>> call_at(std::int64_t position) const {
        const std::int64_t place = position - 1 - (total - std::ssize(recent));
        if (place < 0 || place >= std::ssize(recent)) return std::nullopt;
        const collective_kind kind = recent[static_cast<std::size_t>(place)];
        return std::pair(kind, calls[index_of(kind)] -
                                   std::count(recent.begin() + place + 1, recent.end(), kind));
    }
};

const std::vector<communicator_count>* counts_at(const rank_account& rank, micros t) {
    const std::vector<communicator_count>* found = nullptr;
    for (const auto& record : rank.counts) {
        if (record.front().last_call <= t - rank.start) found = &record;
    }
    return found != nullptr && found->front().is_settled ? found : nullptr;
}

member_calls calls_in(const communicator_count& count, std::size_t rank) {
    constexpr std::int64_t max_calls = std::int64_t{1} << 50U;
    member_calls made{
        .rank = rank, .last_bytes = count.last_bytes, .recent_frames = count.recent_frames};
    for (const auto& [name, calls] : count.calls) {
        if (const collective_kind kind = collective_named(name); is_numbered(kind))
            made.calls[index_of(kind)] = std::clamp<std::int64_t>(calls, 0, max_calls);
    }
    for (const std::int64_t calls : made.calls) made.total += calls;
    for (const std::string& name : count.recent) made.recent.push_back(collective_named(name));
    return made;
}

std::string call_text(const member_calls& member, std::int64_t position) {
    const auto call = member.call_at(position);
    return call ? collective_text(call->first, call->second) : "a collective";
}

// The first call of `ahead` that `behind` has not made.
std::string first_missing_call(const member_calls& ahead, const member_calls& behind) {
    if (ahead.call_at(behind.total + 1)) return call_text(ahead, behind.total + 1);
    std::vector<std::string> candidates;
    for (std::size_t kind = 0; kind < ahead.calls.size(); ++kind) {
        if (ahead.calls[kind] > behind.calls[kind])
            candidates.push_back(
                collective_text(static_cast<collective_kind>(kind), behind.calls[kind] + 1));
    }
    return candidates.size() == 1 ? candidates[0] : "a collective";
}

// Where the members' calls at `position` differ, those outside the largest group are the odd ones.
// `name_of` gives a member's call. Returns whether they differ.
bool mark_differences(const std::vector<member_calls>& members, std::int64_t position,
                      std::vector<rank_in_calls>& out, auto name_of) {
    std::map<std::string, std::size_t> sizes;
    for (const member_calls& each : members) {
        if (const auto name = name_of(each)) ++sizes[*name];
    }
    if (sizes.size() < 2) return false;
    std::vector<std::size_t> counts;
    counts.reserve(sizes.size());
    for (const auto& [name, size] : sizes) counts.push_back(size);
    std::ranges::sort(counts, std::greater{});
    for (const member_calls& each : members) {
        const auto name = name_of(each);
        if (!name) continue;
        out[each.rank].waits_in = name;
        out[each.rank].frame = each.frame_at(position);
        out[each.rank].differs = sizes[*name] <= counts[1];
    }
    return true;
}

void compare_members(const std::vector<member_calls>& members, std::vector<rank_in_calls>& out) {
    const member_calls& behind = *std::ranges::min_element(members, {}, &member_calls::total);
    const member_calls& ahead = *std::ranges::max_element(members, {}, &member_calls::total);
    for (std::int64_t position = ahead.total - std::ssize(ahead.recent) + 1;
         position <= ahead.total; ++position) {
        const auto call_of = [&](const member_calls& each) {
            return each.call_at(position) ? std::optional(call_text(each, position)) : std::nullopt;
        };
        if (mark_differences(members, position, out, call_of)) return;
    }
    if (behind.total < ahead.total) {
        const std::string missing = first_missing_call(ahead, behind);
        for (const member_calls& each : members) {
            if (each.total == behind.total) {
                out[each.rank].lacks = missing;
            } else {
                out[each.rank].waits_in = missing;
                out[each.rank].frame = each.frame_at(behind.total + 1);
            }
        }
        return;
    }
    if (ahead.total == 0) return;
    const auto sized_call_of = [](const member_calls& each) {
        return std::optional(
            formatted("{} of {:.0f} bytes", call_text(each, each.total), each.last_bytes));
    };
    if (mark_differences(members, ahead.total, out, sized_call_of)) return;
    for (const member_calls& each : members) {
        // With several communicators, it is not known which was used last.
        auto& last = out[each.rank].last;
        last = last ? "a collective" : call_text(each, each.total);
    }
}

}  // namespace

std::vector<rank_in_calls> compare_calls(const rank_accounts& ranks, micros t) {
    std::map<std::string, std::vector<member_calls>> communicators;
    std::set<std::string> with_graphs;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        const auto* const counts = counts_at(*ranks[i], t);
        if (counts == nullptr) continue;
        for (const communicator_count& each : *counts) {
            if (each.is_retired) continue;
            communicators[each.hash].push_back(calls_in(each, i));
            if (each.has_graphs) with_graphs.insert(each.hash);
        }
    }
    std::vector<rank_in_calls> found(ranks.size());
    for (const auto& [hash, members] : communicators) {
        if (members.size() > 1 && !with_graphs.contains(hash)) compare_members(members, found);
    }
    return found;
}

}  // namespace gpumon
