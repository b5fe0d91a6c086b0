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
    const char* marker;  // without it, the other two may be anyone's
};

// Innermost first: a launcher started by srun inherits SLURM_PROCID.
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

bool is_recorded(const std::string& name) {
    const auto is_rank = [&](const launcher& each) {
        return name == each.rank || name == each.size || name == each.marker;
    };
    return name.starts_with("CUDA_") || std::any_of(launchers.begin(), launchers.end(), is_rank) ||
           std::count(job_id_variables.begin(), job_id_variables.end(), name) != 0;
}

std::string as_file_name(std::string text) {
    std::replace(text.begin(), text.end(), '/', '_');
    return text;
}

}  // namespace

launch_context launch_context::of(const environment& variables) {
    launch_context found;
    for (const char* name : job_id_variables) {
        if (!found.job_id) found.job_id = variables.get(name);
    }
    const auto* used = std::find_if(launchers.begin(), launchers.end(), [&](const launcher& each) {
        return count_in(variables, each.rank) && variables.get(each.marker);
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

bool spreads_over_nodes(const std::vector<std::string>& command, const environment& variables) {
    if (command.empty()) return false;
    const std::string program = command[0].substr(command[0].rfind('/') + 1);
    if (program == "srun" || program == "aprun" || program == "jsrun") return true;
    if (!program.starts_with("mpirun") && !program.starts_with("mpiexec")) return false;
    return count_in(variables, "SLURM_JOB_NUM_NODES") > 1 ||
           std::any_of(command.begin(), command.end(), [](const std::string& word) {
               return word == "-H" || word.starts_with("-host") || word.starts_with("--host") ||
                      word.ends_with("-machinefile");
           });
}

std::string pattern_for_launch(std::string pattern, const environment& variables) {
    if (pattern == "-" || pattern.starts_with("/proc/") ||
        (pattern.starts_with("/dev/") && !pattern.starts_with("/dev/shm/")))
        return pattern;
    std::string letters;
    for (std::size_t i = 0; i + 1 < pattern.size(); ++i) {
        if (pattern[i] == '%') letters += pattern[++i];
    }
    const auto has = [&](char letter) { return letters.find(letter) != std::string::npos; };
    std::string added;
    if (launch_context::of(variables).ranks > 1 && !has('r') && !(has('h') && has('p')))
        added = has('h') ? ".%r" : ".%h.%r";
    if (const auto restarts = count_in(variables, "SLURM_RESTART_COUNT"); restarts > 0)
        added += formatted(".restart{}", *restarts);
    return pattern.insert(pattern.size() - (pattern.ends_with(".csv") ? 4 : 0), added);
}

named<std::string> recorded_variables(const environment& variables) {
    named<std::string> kept;
    for (const auto& [name, value] : variables.variables) {
        if (is_recorded(name)) kept.emplace_back(name, value);
    }
    return kept;
}

std::string expand_output_pattern(std::string_view pattern, const environment& variables,
                                  const std::string& host, pid_t pid) {
    const auto launch = launch_context::of(variables);
    std::string path;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        if (pattern[i] != '%') {
            path += pattern[i];
            continue;
        }
        switch (++i < pattern.size() ? pattern[i] : '\0') {
            case 'h': path += as_file_name(host); break;
            case 'p': path += std::to_string(pid); break;
            case 'r': path += std::to_string(launch.rank.value_or(0)); break;
            case 'j': path += as_file_name(launch.job_id.value_or("0")); break;
            case 's':
                path += std::to_string(count_in(variables, "SLURM_STEP_ID").value_or(0));
                break;
            case '%': path += '%'; break;
            default:
                throw user_error("-o: in '{}', % must be followed by h, p, r, j, s or %", pattern);
        }
    }
    return path;
}

}  // namespace gpumon
