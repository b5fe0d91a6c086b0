// Energy: what each GPU used, with its error. docs/energy.md has the method.
#pragma once

#include <optional>
#include <string>

#include "features/feature.hpp"

namespace gpumon {

struct energy_summary {
    std::optional<double> joules;
    std::optional<double> error_j;
    std::optional<std::string> method;
    bool partial = false;  // part of the run had no readings, and is not counted
    std::optional<double> counter_j;
    std::optional<std::string> remark;  // what the cross-check found, if that needs saying
};

struct energy_feature : feature {
    struct results {
        std::optional<double> energy_j;
        std::optional<double> energy_error_j;
        bool energy_partial = false;

        static void fields(auto& self, auto visit) {
            visit("energy_j", self.energy_j);
            visit("energy_error_j", self.energy_error_j);
            visit("energy_partial", self.energy_partial);
        }
    };

    struct gpu_results {
        energy_summary energy;

        static void fields(auto& self, auto visit) {
            visit("energy_j", self.energy.joules);
            visit("energy_error_j", self.energy.error_j);
            visit("energy_method", self.energy.method);
            visit("energy_partial", self.energy.partial);
            visit("energy_counter_j", self.energy.counter_j);
            visit("energy_remark", self.energy.remark);
        }
    };

    class analyser;
    static std::unique_ptr<pool> make_pool();
    static void describe(const summary& job, document& report);
};

}  // namespace gpumon
