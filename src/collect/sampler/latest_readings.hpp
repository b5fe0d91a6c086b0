// Holds the latest reading of each metric. It checks the values that queries return, and makes rows
// from them. It reads no clock and starts no thread.
#pragma once

#include <map>

#include "collect/sampler/event_log.hpp"
#include "collect/sampler/task.hpp"

namespace gpumon {

// The event that says why `subject` has no reading.
event failure_event(micros t, const std::string& subject, std::optional<int> gpu,
                    const failure& why);
// Names a metric for the user, as in "GPU 0: sm_active".
std::string metric_subject(const task& source, metric id);

class latest_readings {
public:
    latest_readings(micros origin, micros interval) : origin_(origin), interval_(interval) {}

    void post(const task& source, const answer& found);
    void take_row(const instant& now);
    event_log& events() { return events_; }

    // Adds events that count the readings and events that were left out.
    void close(micros t);
    batch drain(micros until);

private:
    struct cell {
        double value = 0;
        micros overdue_at = micros::min();
    };
    using cells = std::array<cell, metric_count>;

    cells& cells_of(const task& source);
    void post_records(const task& source, const batch& found);
    void post_values(const task& source, const answer& found, micros t);
    bool is_of_earlier_work(const task& source, const answer& found, micros t);
    void post_energy(const task& source, const answer& found, micros t);
    void reject(const std::string& subject, const task& source, double value, micros t);
    void notice_jumps(const instant& now);
    static readings fresh_readings(const cells& from, micros t);

    micros origin_;
    micros interval_;
    cells host_{};
    std::vector<cells> gpus_;
    std::map<std::size_t, bool> was_busy_at_start_;  // by slot
    std::optional<instant> last_row_;
    std::map<std::string, std::pair<std::optional<int>, long>> rejected_;
    event_log events_;
    batch gathered_;
};

}  // namespace gpumon
