#include "job/signal_matcher.hpp"

#include <algorithm>

namespace gpumon {

bool signal_matcher::cancel(std::deque<sighting>& among, int signal) {
    const auto found = std::find_if(among.begin(), among.end(),
                                    [&](const sighting& seen) { return seen.signal == signal; });
    if (found == among.end()) return false;
    among.erase(found);
    return true;
}

void signal_matcher::forget_old_sightings(micros now) {
    while (!witnessed_.empty() && now - witnessed_.front().at > window) witnessed_.pop_front();
}

void signal_matcher::we_received(int signal, micros now) {
    forget_old_sightings(now);
    if (!cancel(witnessed_, signal)) ours_.push_back({signal, now});
}

void signal_matcher::witness_received(int signal, micros now) {
    forget_old_sightings(now);
    if (!cancel(ours_, signal)) witnessed_.push_back({signal, now});
}

std::vector<int> signal_matcher::take_unwitnessed(micros now) {
    std::vector<int> signals;
    for (; !ours_.empty() && now - ours_.front().at >= window; ours_.pop_front()) {
        signals.push_back(ours_.front().signal);
    }
    return signals;
}

std::optional<micros> signal_matcher::next_decision() const {
    if (ours_.empty()) return std::nullopt;
    return ours_.front().at + window;
}

}  // namespace gpumon
