// Decides which of the signals that reached us did not reach the job.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

// A signal sent to a process group, or by a scheduler to every process, has already reached the
// job, and forwarding it would deliver it twice. Nothing in the signal says how it was addressed,
// so a witness process runs beside the job, and a signal that the witness also received is not
// forwarded.
class signal_matcher {
public:
    // Schedulers signal processes one by one, so we and the witness can receive a signal this far
    // apart.
    static constexpr std::chrono::milliseconds window{100};

    void we_received(int signal, micros now);
    void witness_received(int signal, micros now);

    // The signals to forward now, oldest first.
    std::vector<int> take_unwitnessed(micros now);
    std::optional<micros> next_decision() const;

private:
    struct sighting {
        int signal;
        micros at;
    };
    static bool cancel(std::deque<sighting>& among, int signal);
    void forget_old_sightings(micros now);

    std::deque<sighting> ours_;
    std::deque<sighting> witnessed_;
};

}  // namespace gpumon
