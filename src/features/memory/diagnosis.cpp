#include "features/memory/diagnosis.hpp"

#include <algorithm>

namespace gpumon {
namespace {

using shortage = evidence::out_of_memory::kind;

// Allocators round a request up, and the driver keeps a little for itself.
constexpr double fitting_slack_bytes = 100e6;
// A full card fails at any small request, which then any owner could have made room for. So an
// owner is blamed only if it holds this share of the card.
constexpr double min_culprit_share = 0.1;
constexpr double min_holder_share = 0.05;  // of the live data

struct culprit {
    shortage kind;
    double bytes;
};

culprit find_culprit(const failed_allocation& failure, double capacity, double leaked) {
    const double free = capacity - failure.used_bytes;
    if (failure.bytes + failure.bytes_of(owner_kind::context) > capacity)
        return {shortage::huge_request, failure.bytes};
    if (free >= failure.bytes + fitting_slack_bytes) return {shortage::limit, free};

    // PyTorch frees all the cached blocks that it can before it fails, so the rest are fragments.
    const bool is_own_cache = std::ranges::any_of(failure.by_owner, [&](const memory_owner& each) {
        return each.kind == owner_kind::cached && each.name == failure.by &&
               2 * each.bytes >= failure.bytes_of(owner_kind::cached);
    });
    const shortage in_cache = !is_own_cache             ? shortage::cached_by_pool
                              : failure.by == "PyTorch" ? shortage::fragmentation
                                                        : shortage::unclear;
    culprit largest{shortage::too_much, 0};
    for (const culprit each : {
             culprit{shortage::leak, leaked},
             culprit{shortage::other_process, failure.bytes_of(owner_kind::other_processes)},
             culprit{in_cache, failure.bytes_of(owner_kind::cached)},
             culprit{shortage::unclear, failure.bytes_of(owner_kind::pool)},
             culprit{shortage::unclear, failure.bytes_of(owner_kind::unexplained)},
         }) {
        if (each.bytes >= min_culprit_share * capacity && free + each.bytes >= failure.bytes &&
            each.bytes > largest.bytes)
            largest = each;
    }
    if (largest.bytes > 0) return largest;
    if (2 * failure.bytes >= capacity && failure.bytes > failure.live_bytes)
        return {shortage::huge_request, failure.bytes};
    return {shortage::too_much, failure.live_bytes};
}

}  // namespace

evidence::out_of_memory diagnose_failure(const failed_allocation& failure,
                                         const std::optional<evidence::live_growth>& leak) {
    const double capacity = failure.capacity_bytes.value_or(0);
    const culprit found =
        capacity > 0 ? find_culprit(failure, capacity, leak ? leak->to_bytes - leak->from_bytes : 0)
                     : culprit{shortage::unclear, 0};
    evidence::out_of_memory seen{.why = found.kind,
                                 .gpu = failure.gpu,
                                 .request_bytes = failure.bytes,
                                 .place = failure.location,
                                 .by = failure.by.value_or(""),
                                 .capacity_bytes = capacity,
                                 .free_bytes = std::max(capacity - failure.used_bytes, 0.0),
                                 .culprit_bytes = found.bytes,
                                 .is_fatal = failure.survived == false};
    seen.rank = failure.rank;
    if (found.kind == shortage::leak) seen.leak = leak;
    if (found.kind == shortage::too_much && !failure.by_line.empty() &&
        failure.by_line[0].bytes >= min_holder_share * failure.live_bytes) {
        seen.largest_holder = static_cast<const source_location&>(failure.by_line[0]);
        seen.largest_holder_bytes = failure.by_line[0].bytes;
    }
    return seen;
}

}  // namespace gpumon
