// Puts a live run's records into the order in which a recording is played back.
#pragma once

#include <deque>

#include "model/records.hpp"

namespace gpumon {

// Fine power samples arrive up to a second after the rows around them, so everything is held for a
// while. That is what makes a live summary equal to one made from the files.
class timeline {
public:
    // The power buffer's period, and a margin for a slow call.
    static constexpr std::chrono::milliseconds hold{1800};

    // A power sample that is older than what has been released is dropped; rows stand in for it.
    void add(const batch& gathered);
    // Passes on the records up to time `t`.
    void release(micros t, record_sink& sink);

private:
    void merge(std::deque<timed_value>& queue, const std::vector<timed_value>& values) const;

    std::deque<row> rows_;
    std::deque<timed_value> power_;
    std::deque<timed_value> energy_;
    micros released_ = micros::min();
};

}  // namespace gpumon
