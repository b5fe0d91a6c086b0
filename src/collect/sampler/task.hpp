// A task is a query together with the GPU to which its readings belong.
#pragma once

#include <atomic>
#include <memory>

#include "collect/providers/query.hpp"

namespace gpumon {

struct task {
    gpumon::query query;
    std::optional<std::size_t> slot;  // the GPU's place in a row; none for the host
    std::optional<int> gpu_index;
    // This is set while a call is under way, so that a query that hung in its probe is not entered
    // a second time.
    std::atomic<bool> busy{false};

    // Names the task for the user, as in "GPU 0: temperature".
    std::string subject() const {
        return gpu_index ? "GPU " + std::to_string(*gpu_index) + ": " + query.name : query.name;
    }
};

using task_list = std::vector<std::shared_ptr<task>>;

inline std::shared_ptr<task> make_task(query what, std::optional<std::size_t> slot = {},
                                       std::optional<int> gpu_index = {}) {
    auto made = std::make_shared<task>();
    made->query = std::move(what);
    made->slot = slot;
    made->gpu_index = gpu_index;
    return made;
}

}  // namespace gpumon
