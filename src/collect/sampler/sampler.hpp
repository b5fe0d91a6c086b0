// Runs queries at their cadences on a few threads, and takes a row at each interval.
#pragma once

#include <memory>

#include "collect/sampler/task.hpp"

namespace gpumon {

// The queries of each cost class share one thread, and the thread of the tick class also takes the
// rows. A query that holds its thread up is moved to a thread of its own until it is quick again,
// so that only its own readings suffer.
class sampler {
public:
    // `origin` is the start of the run on the monotonic clock. The first row is taken at once.
    sampler(micros origin, micros interval, const task_list& tasks);
    sampler(const sampler&) = delete;
    sampler& operator=(const sampler&) = delete;
    ~sampler();

    void add(const task_list& tasks);

    // Hands over what has been gathered. Call this a few times a second, because it is also what
    // notices a query that hangs.
    batch drain();
    // The descriptor has input while an urgent event is waiting to be drained. A crash often
    // follows an Xid, and would lose the event.
    int alarm_fd() const;

    // Stops the rows, takes the final readings after `linger`, and returns all that has not been
    // drained. A query that hangs is abandoned after at most another half second.
    batch finish(micros linger);

private:
    class worker_pool;
    std::shared_ptr<worker_pool> pool_;
};

}  // namespace gpumon
