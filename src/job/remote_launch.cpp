#include "job/remote_launch.hpp"

#include <algorithm>

#include "base/text/strings.hpp"

namespace gpumon {

bool spreads_over_nodes(const std::vector<std::string>& command, const environment& variables) {
    if (command.empty()) return false;
    const std::string program = command[0].substr(command[0].rfind('/') + 1);
    if (program == "srun" || program == "aprun" || program == "jsrun") return true;
    if (!program.starts_with("mpirun") && !program.starts_with("mpiexec")) return false;
    return parse_number<int>(variables.get("SLURM_JOB_NUM_NODES").value_or("")) > 1 ||
           std::any_of(command.begin(), command.end(), [](const std::string& word) {
               return word == "-H" || word.starts_with("-host") || word.starts_with("--host") ||
                      word.ends_with("-machinefile");
           });
}

}  // namespace gpumon
