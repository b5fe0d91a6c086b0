// The cells that commands, -L and --env span, and the settings that set failing ones apart.
#pragma once

#include "base/text/json.hpp"

namespace gpumon {

struct axis {
    std::string name;
    std::vector<std::string> values;
    bool is_variable =
        false;  // of the environment, where empty is unset; otherwise it fills {NAME}
};

struct matrix {
    std::vector<std::string> commands;
    std::vector<axis> axes;
    // None, one for all, or one for each command. Names may also be one for each cell.
    std::vector<std::string> names;
    std::vector<std::string> setups;
    std::vector<std::string> prepares;

    double size() const;
};

struct cell {
    std::string command;
    std::string name;   // its --command-name, or the command
    std::string label;  // that, and the settings that it does not show
    std::optional<std::string> setup;
    std::optional<std::string> prepare;
    named<std::string> settings;
    named<std::string> variables;
    std::vector<std::size_t> place;  // its command's number, and then each axis's value's
};

// In hyperfine's order: the command changes fastest, and then the first axis.
std::vector<cell> cells_of(const matrix& span);

// Conditions such as "A=1 and B unset", each of which holds only in failing cells. Together they
// cover all of those, unless the last is "in N more cells". None if all pass or all fail.
std::vector<std::string> separating_settings(const matrix& span, const std::vector<cell>& cells,
                                             const std::vector<std::optional<bool>>& fails);

}  // namespace gpumon
