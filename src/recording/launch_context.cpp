#include "recording/launch_context.hpp"

#include <algorithm>
#include <array>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

struct launcher {
    const char* rank;
    const char* size;
    // Other programs set `rank` and `size` too, so they count only if this variable is set.
    const char* signature;
};

// The innermost launchers come first, because one that srun has started inherits SLURM_PROCID.
constexpr std::array<launcher, 4> launchers = {{
    {"RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"PMI_RANK", "PMI_SIZE", "PMI_RANK"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
}};
constexpr std::array job_id_variables = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};

constexpr std::array launch_id_variables = {
    "TORCHELASTIC_RUN_ID", "MASTER_PORT",  "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
    "PMI_KVSNAME",         "SLURM_JOB_ID", "SLURM_STEP_ID"};
constexpr int max_ranks = 1 << 24;

std::optional<int> count_in(const environment& variables, const char* name) {
    const auto number = parse_number<int>(variables.get(name).value_or(""));
    return number >= 0 && number <= max_ranks ? number : std::nullopt;
}

}  // namespace

launch_context launch_context::of(const environment& variables) {
    launch_context found;
    found.step = count_in(variables, "SLURM_STEP_ID").value_or(0);
    found.restarts = count_in(variables, "SLURM_RESTART_COUNT").value_or(0);
    for (const char* name : job_id_variables) {
        if (!found.job_id) found.job_id = variables.get(name);
    }
    const auto* used = std::find_if(launchers.begin(), launchers.end(), [&](const launcher& each) {
        return count_in(variables, each.rank) && variables.get(each.signature);
    });
    if (used == launchers.end()) return found;
    found.rank = count_in(variables, used->rank);
    found.ranks = std::max(count_in(variables, used->size).value_or(1), *found.rank + 1);
    const auto size = variables.get(used->size);
    if (found.ranks == 1 || !size) return found;
    found.shared_by_ranks = {{used->size, *size}};
    for (const char* name : launch_id_variables) {
        if (const auto value = variables.get(name))
            found.shared_by_ranks.emplace_back(name, *value);
    }
    return found;
}

std::optional<std::string> launch_context::id() const {
    if (shared_by_ranks.empty()) return std::nullopt;
    return formatted("{:016x}", std::hash<std::string>{}(json_line(shared_by_ranks)));
}

bool launch_context::is_identifying(const std::string& variable) {
    const auto is_rank = [&](const launcher& each) {
        return variable == each.rank || variable == each.size || variable == each.signature;
    };
    return std::any_of(launchers.begin(), launchers.end(), is_rank) ||
           std::count(job_id_variables.begin(), job_id_variables.end(), variable) != 0;
}

}  // namespace gpumon
