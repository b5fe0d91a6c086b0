#include "features/selftest/load_check.hpp"

namespace gpumon {
namespace {

// This first share of each known load's time is not checked. The readings need it to catch up,
// because the slowest come once a second.
constexpr double settling_share = 0.4;
constexpr double energy_tolerance = 0.03;

checked_reading check_reading(std::string load, const expectation& expected,
                              std::optional<double> measured, bool is_available) {
    const bool is_right = measured && *measured >= expected.min && *measured <= expected.max;
    return {std::move(load), expected, measured,
            !is_available ? "absent"
            : is_right    ? "ok"
                          : "miss"};
}

}  // namespace

load_check::load_check(std::vector<load_result> loads, const run_facts& facts)
    : loads_(std::move(loads)),
      means_(loads_.size()),
      origin_(facts.start_monotonic.value_or(micros{})),
      slot_(facts.gpus.size() - 1),
      columns_(facts.gpus.at(slot_).columns()) {}

void load_check::add(const row& sample) {
    for (std::size_t i = 0; i < loads_.size(); ++i) {
        const double share = to_seconds(origin_ + sample.t - loads_[i].start) /
                             to_seconds(loads_[i].end - loads_[i].start);
        if (share >= settling_share && share <= 1) means_[i].add(sample.with_host_cpu(slot_), 1);
    }
}

std::vector<checked_reading> load_check::result(const summary& run) const {
    std::vector<checked_reading> all;
    for (std::size_t i = 0; i < loads_.size(); ++i) {
        for (const expectation& expected : loads_[i].expected) {
            const metric id = find_metric(expected.metric).value();
            all.push_back(
                check_reading(loads_[i].name, expected, means_[i].mean(id), columns_.has(id)));
        }
    }
    const energy_summary& energy = run.gpus.at(0).energy;
    // If the run's energy was taken from the counter, comparing the two would prove nothing.
    if (energy.counter_j && energy.counter_j != energy.joules) {
        const double counter_j = *energy.counter_j;
        all.push_back(check_reading("all",
                                    {"energy", counter_j, counter_j * (1 - energy_tolerance),
                                     counter_j * (1 + energy_tolerance)},
                                    energy.joules, true));
    }
    return all;
}

}  // namespace gpumon
