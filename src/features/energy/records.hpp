// The readings from which energy is worked out, which keep their own times apart from the rows.
#pragma once

#include "model/metric.hpp"
#include "model/record.hpp"

namespace gpumon {

// One of the driver's fine power samples, which are 20 ms apart and are fetched once a second.
struct power_sample {
    static constexpr record_traits traits{
        .file = "power.csv", .is_file_always_created = true, .arrives = arrival::delayed};

    micros t{};
    std::size_t slot = 0;  // the GPU's place in run_facts::gpus
    double watts = 0;

    bool is_possible() const {
        static const metric_info& power = about(metric::power);
        return watts >= 0 && watts <= power.max;
    }

    static void fields(auto& self, auto visit) {
        visit("elapsed_time", self.t);
        visit("gpu", self.slot, csv_rule::gpu_slot{});
        visit("power_w", self.watts);
    }
};

// A reading of the driver's counter of the energy used since the driver was loaded.
struct energy_reading {
    static constexpr record_traits traits{
        .file = "energy.csv", .is_file_always_created = true, .arrives = arrival::delayed};

    micros t{};
    std::size_t slot = 0;
    double joules = 0;

    // The bound is a century at the greatest power that a card can draw.
    bool is_possible() const { return joules >= 0 && joules <= 2e13; }

    static void fields(auto& self, auto visit) {
        visit("elapsed_time", self.t);
        visit("gpu", self.slot, csv_rule::gpu_slot{});
        visit("counter_j", self.joules);
    }
};

}  // namespace gpumon
