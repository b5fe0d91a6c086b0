// Works out, for the hang watch, what a traced process has queued and which kernel is running.
//
// CUPTI normally hands over only finished records. A forced flush hands over the unfinished ones
// too, without times, and the first kernel among them is the one that is running. CUPTI never
// reports the ends of those kernels afterwards.
#pragma once

#include <optional>

#include "features/kernels/collector/traced_process.hpp"

namespace gpumon {

struct queued_work {
    pending_launches launches;
    bool is_out_of_sight = false;        // An earlier forced flush hides when this work ends.
    std::optional<std::string> running;  // the oldest kernel that has not finished
};

// Remembers the kernels of one process that came without times, until they are synchronised.
class untimed_kernels {
public:
    void add(const traced_process& process, const trace::record& kernel);
    void forget_if_synchronised(const traced_process& process);

    // Adds the process's pending launches to `work`. `is_flush_fresh` says that the last forced
    // flush was done a moment ago.
    void describe_queue(const traced_process& process, bool is_flush_fresh,
                        queued_work& work) const;

private:
    int count_ = 0;
    std::string first_name_;
    std::uint32_t first_flush_ = 0;  // the number of the forced flush that brought the first kernel
    std::uint64_t launches_ = 0;     // the process's count of launches when the last kernel came
};

}  // namespace gpumon
