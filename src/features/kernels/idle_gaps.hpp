// The times in which one GPU ran nothing of the job's.
#pragma once

#include "features/kernels/results.hpp"

namespace gpumon {

// Streams and processes report out of order, so work waits here and is sorted. What comes later
// than some 100,000 other records can no longer fill the gap that it ran in.
class gap_finder {
public:
    void add(nanos begin, nanos duration);
    gap_summary finish() &&;

private:
    void settle(std::size_t count);

    std::vector<std::pair<nanos, nanos>> waiting_;  // begin, end
    std::optional<nanos> busy_from_;
    nanos busy_until_{};
    gap_summary found_;
};

}  // namespace gpumon
