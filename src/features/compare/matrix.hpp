// The matrix that the commands, -L and --env span, and the settings that set its failing cells
// apart. A matrix cell is one command with one value from each axis.
#pragma once

#include "base/text/json.hpp"

namespace gpumon {

struct axis {
    std::string name;
    std::vector<std::string> values;
    // Whether the axis sets an environment variable, which an empty value unsets. Any other axis
    // fills {NAME} in the commands.
    bool is_variable = false;
};

struct matrix {
    std::vector<std::string> commands;
    std::vector<axis> axes;
    // Each of these lists is empty, or has one entry for all commands, or one for each command.
    // `names` may also have one for each cell.
    std::vector<std::string> names;
    std::vector<std::string> setups;
    std::vector<std::string> prepares;

    double size() const;
};

struct matrix_cell {
    std::string command;
    std::string name;   // its --command-name, or the command
    std::string label;  // the name, and any settings that it does not show
    std::optional<std::string> setup;
    std::optional<std::string> prepare;
    named<std::string> settings;
    named<std::string> variables;
    std::vector<std::size_t> place;  // the index of its command, then of its value on each axis
};

// Returns the cells in hyperfine's order: the command changes fastest, and then the first axis.
std::vector<matrix_cell> cells_of(const matrix& span);

// Returns conditions such as "A=1 and B unset", each of which holds only in failing cells. Together
// they cover every failing cell, unless the last entry is "in N more cells". The list is empty if
// all cells pass or all fail.
std::vector<std::string> separating_settings(const matrix& span,
                                             const std::vector<matrix_cell>& cells,
                                             const std::vector<std::optional<bool>>& fails);

}  // namespace gpumon
