// Queries that distinguish the job's processes on a GPU from other people's, whichever driver lists
// them.
#pragma once

#include "collect/providers/provider.hpp"

namespace gpumon {

struct gpu_process {
    pid_t pid = 0;
    std::optional<double> used_bytes;
    bool draws = false;  // The process has a graphics context.
};

// Fills the list, or says why it cannot.
using process_lister = std::function<std::optional<failure>(std::vector<gpu_process>&)>;

// Names the first few processes that compute on the GPU, each like "4242 (python)".
std::vector<std::string> user_names(const process_lister& list);

query job_memory_query(int gpu_index, const process_lister& list, const source_settings& settings);
// Makes a query that reports when the job uses a GPU that is not being recorded.
query unrecorded_use_query(int gpu_index, const process_lister& list,
                           const source_settings& settings);

}  // namespace gpumon
