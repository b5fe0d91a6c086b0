// One row of the main table: every metric's latest reading, for the host and for each GPU.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "model/metric.hpp"
#include "model/record.hpp"

namespace gpumon {

// One value, or none, for each metric.
class readings {
public:
    readings() { values_.fill(absent); }

    std::optional<double> operator[](metric id) const {
        const double value = values_[static_cast<std::size_t>(id)];
        return std::isnan(value) ? std::nullopt : std::optional(value);
    }
    void set(metric id, std::optional<double> value) {
        values_[static_cast<std::size_t>(id)] = value.value_or(absent);
    }

    // Direct access, for the loops that run over every cell. An absent reading is NaN.
    double& cell(metric id) { return values_[static_cast<std::size_t>(id)]; }
    const std::array<double, metric_count>& cells() const { return values_; }

private:
    static constexpr double absent = std::numeric_limits<double>::quiet_NaN();
    std::array<double, metric_count> values_;
};

struct row {
    // Rows have no file in the folder: the recording's writer puts them in the main table.
    static constexpr record_traits traits{.is_kept_after_end = false};

    micros t{};
    std::int64_t date = 0;  // Unix seconds
    readings host;
    std::vector<readings> gpus;  // in the order of run_facts::gpus; may stop short

    std::optional<double> gpu(std::size_t slot, metric id) const {
        return slot < gpus.size() ? gpus[slot][id] : std::nullopt;
    }
    // A GPU's readings and the job's CPU use, which together show what limits that GPU.
    readings with_host_cpu(std::size_t slot) const {
        readings values = slot < gpus.size() ? gpus[slot] : readings{};
        values.set(metric::cpu, host[metric::cpu]);
        return values;
    }

    static void fields(auto& self, auto visit) {
        visit("t", self.t);
        visit("date", self.date);
        visit("host", self.host);
        visit("gpus", self.gpus);
    }
};

// A record that gives some metrics of one GPU over a short interval, more finely than rows do.
// The page and the Perfetto export draw every such record type.
template <typename Record>
concept fine_readings = requires(const Record& record) {
    { record.as_readings() } -> std::same_as<readings>;
    record.slot;
    record.duration;
};

}  // namespace gpumon
