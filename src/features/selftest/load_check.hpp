// Checks a recording of the known loads against the readings that they should give.
#pragma once

#include "analysis/statistics/weighted_means.hpp"
#include "features/selftest/known_load.hpp"
#include "features/summary.hpp"

namespace gpumon {

struct checked_reading {
    std::string load;
    expectation expected;
    std::optional<double> measured;
    std::string verdict;  // "ok", "miss", or "absent" if the driver does not offer the metric

    static void fields(auto& self, auto visit) {
        visit("load", self.load);
        expectation::fields(self.expected, visit);
        visit("measured", self.measured);
        visit("verdict", self.verdict);
    }
};

class load_check {
public:
    // The GPU that ran `loads` must be the last in `facts`, because a MIG slice follows its card.
    load_check(std::vector<load_result> loads, const run_facts& facts);

    void add(const row& sample);
    std::vector<checked_reading> result(const summary& run) const;

private:
    std::vector<load_result> loads_;
    std::vector<weighted_means> means_;
    micros origin_;
    std::size_t slot_;
    metric_set columns_;
};

}  // namespace gpumon
