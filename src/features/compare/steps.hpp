// What `compare --explain` adds: a trial's step and its parts, and how those differ between cells.
#pragma once

#include "features/compare/comparison.hpp"
#include "features/compare/trial.hpp"

namespace gpumon {

// Does nothing if the run has no step.
void add_step_values(const summary& run, trial& result);

// Cells whose steps are the same work run equally many steps or, with a time limit, equally long.
// If neither holds, one cell's step may be a micro-batch, or a batch of another size.
bool may_have_unlike_steps(const cell_result& one, const cell_result& other);
// The same question of all the cells of a comparison that is under way.
bool may_any_steps_be_unlike(const std::vector<cell_runs>& runs, bool ignores_failure);

// The quantity that the comparison is about: the step if every cell that was timed has one and they
// are alike, and otherwise the whole time.
const char* headline_of(const std::vector<cell_runs>& runs, bool ignores_failure);

// Says how many of the cell's timed runs have no step, if any have none.
std::optional<std::string> missing_step_warning(const cell_result& result);

void add_step_changes(explanation& why, const cell_runs& first, const cell_runs& second,
                      bool ignores_failure);

}  // namespace gpumon
