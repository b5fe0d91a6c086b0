// A query together with where its readings go, and when it runs next.
#pragma once

#include <atomic>
#include <memory>

#include "collect/providers/query.hpp"

namespace gpumon {

struct task {
    gpumon::query query;
    std::optional<std::size_t> slot;  // the GPU's place in a row; none for the host
    std::optional<int> gpu_index;
    // Set while a call is under way, so that one that hung in its trial is not entered twice.
    std::atomic<bool> busy{false};

    // "GPU 0's temperature"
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
