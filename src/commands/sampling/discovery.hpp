// Finds the GPUs to record, and makes the tasks that read them.
#pragma once

#include "base/os/environment.hpp"
#include "collect/providers/provider.hpp"
#include "collect/sampler/task.hpp"

namespace gpumon {

// How the problem ends when a mask hides every GPU. It holds only for commands that take -g ALL.
constexpr std::string_view hidden_gpus_advice = "; -g ALL records them anyway";

struct sampling_request {
    micros interval = std::chrono::milliseconds{100};
    metric_choice choice;
    std::optional<std::string> gpus;  // as -g has them; otherwise those that `variables` show
    environment variables;
    bool has_job = true;
    bool host_only = false;
    std::vector<device> resumed = {};  // after a crash: the GPUs to go on with, in their slots
    std::optional<int> counters_hz = {};
    bool is_watched = false;  // as in source_settings
};

struct inventory {
    std::vector<device> gpus;
    std::optional<std::string> problem;  // why there are none, and what to do
    std::vector<event> events;           // what is broken or not supported

    static void fields(auto& self, auto visit) {
        visit("gpus", self.gpus);
        visit("problem", self.problem);
        visit("events", self.events);
    }
};

struct discovery {
    inventory found;
    task_list tasks;
};

// Calls the vendor's library, so it may crash or never return.
discovery discover(const sampling_request& request, const std::shared_ptr<process_tree>& job);

}  // namespace gpumon
