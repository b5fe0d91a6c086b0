// Runs queries at their cadences on a few threads, and takes a row at each interval.
#pragma once

#include <memory>

#include "collect/sampler/task.hpp"

namespace gpumon {

// Each lane has one thread, and the tick lane's also takes the rows. A query that holds its lane up
// is moved to a thread of its own until it is quick again, so that it costs only its own readings.
class sampler {
public:
    // `origin` is the start of the run on the monotonic clock. The first row is taken at once.
    sampler(micros origin, micros interval, const task_list& tasks);
    sampler(const sampler&) = delete;
    sampler& operator=(const sampler&) = delete;
    ~sampler();

    void add(const task_list& tasks);

    // Hands over what has been gathered. Call it a few times a second: it is also what notices a
    // call that hangs.
    batch drain();
    // Has input while an event is waiting that should not wait: a crash often follows an Xid.
    int alarm_fd() const;

    // Stops the rows, takes the final readings after `linger`, and returns the rest. A call that
    // hangs is abandoned, after half a second more at most.
    batch finish(micros linger);

private:
    class worker_pool;
    std::shared_ptr<worker_pool> crew_;
};

}  // namespace gpumon
