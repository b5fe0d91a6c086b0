// Compares the ranks' counts of their collectives during a hang. NCCL only queues a call, so a rank
// may be several ahead of the one that holds it up: that is the first which another has not queued.
#pragma once

#include "features/explain/records.hpp"
#include "features/waiting/rank_account.hpp"

namespace gpumon {

// What the counts say of one rank. The collectives are named as in "all-reduce 412".
struct rank_in_calls {
    std::optional<std::string> waits_in;  // it has queued this, and another rank has not
    std::optional<std::string> lacks;     // others have queued this, and it has not
    bool differs = false;  // in place of the others' collective, it has queued `waits_in`
    std::optional<std::string> last;  // the last that it has queued, if no rank differs or lags
    int frame = no_frame;             // the stack from which it queued `waits_in`
};

// In the order of `ranks`. `t` is on the job's time axis.
std::vector<rank_in_calls> compare_calls(const rank_accounts& ranks, micros t);

}  // namespace gpumon
