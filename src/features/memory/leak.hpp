// Finds a leak in the floors under a card's live bytes.
#pragma once

#include <span>

#include "analysis/findings/catalogue.hpp"
#include "features/memory/site_lines.hpp"

namespace gpumon {

// `floors` are those of one card, in time order. The leak is one that goes on until the last of
// them, or until the job freed its data for good. A very quick one counts only if the card
// `has_run_out`.
std::optional<evidence::live_growth> find_leak(std::span<const memory_snapshot* const> floors,
                                               const site_lines& lines, bool has_run_out);

}  // namespace gpumon
