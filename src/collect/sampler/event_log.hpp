// Collects the sampler's events, and keeps a fault that lasts or repeats from being reported again
// and again.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/record_types.hpp"

namespace gpumon {

class event_log {
public:
    // What is at fault: a task, and one of its metrics or none.
    using culprit = std::pair<const void*, std::optional<metric>>;

    void add(event reported);

    // Reports a fault when it begins. Culprits whose faults have the same text share one event.
    void fault(const culprit& who, const event& what);
    // Reports a recovery when the last culprit of a fault works again.
    void works(const culprit& who, micros t, const std::string& subject);
    bool any_fault() const { return !faults_.empty(); }

    // Adds events that say how many others were left out.
    void close(micros t);
    std::vector<event> take() { return std::exchange(events_, {}); }
    // Whether an event that deserves a warning has been added since the last call.
    bool take_alarm() { return std::exchange(alarm_, false); }

private:
    bool is_ongoing(const std::string& text) const;

    std::vector<event> events_;
    bool alarm_ = false;
    std::map<culprit, event> faults_;
    std::map<std::string, int> times_reported_;
    std::map<std::string, long> kind_counts_;
};

}  // namespace gpumon
