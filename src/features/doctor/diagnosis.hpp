// From what was found on a machine to what can be measured there, and how to get the rest.
#pragma once

#include "model/device.hpp"
#include "model/health.hpp"
#include "pipeline/record_types.hpp"

namespace gpumon {

struct machine_facts {
    std::vector<device> gpus;
    std::optional<std::string> problem;       // why there are none, or none of NVIDIA's
    std::optional<std::string> mask_problem;  // why a job would see none
    bool has_nvidia_card = false;             // on the PCI bus
    bool has_kernel_driver = false;
    bool has_device_files = false;
    bool is_container = false;
    std::vector<event> events;     // of a second's sampling
    std::vector<metric_set> read;  // in it, for each of `gpus`
    std::vector<card_health> health;
    std::optional<std::string> cuda_problem;
    std::optional<std::string> trace_problem;
    std::optional<std::string> counter_problem;
};

struct diagnosis {
    std::string id;
    std::string status;  // "ok", "warning" or "error"
    std::string text;
    std::optional<std::string> fix = {};
    std::optional<int> gpu = {};

    static void fields(auto& self, auto visit) {
        visit("id", self.id);
        visit("status", self.status);
        visit("gpu", self.gpu);
        visit("text", self.text);
        visit("fix", self.fix);
    }
};

struct checkup {
    bool can_record = false;
    std::vector<diagnosis> checks;
    std::vector<device> gpus;

    static void fields(auto& self, auto visit) {
        visit("can_record", self.can_record);
        visit("checks", self.checks);
        visit("gpus", self.gpus);
    }
};

checkup diagnose(const machine_facts& facts);

}  // namespace gpumon
