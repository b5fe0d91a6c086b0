// The summary that -r and `report` print.
#pragma once

#include "features/summary.hpp"

namespace gpumon {

enum class result_style : std::uint8_t {
    standard,  // the original's block, then ours
    sections,  // the original's later layout, and nothing else
};

std::string text_summary(const summary& run, result_style style, bool with_sparklines = false);

// Parts of it, which a job of many ranks has too.
std::string job_lines(const summary& run);
std::string event_lines(const summary& run);
// "790 ± 8 J (219 mWh)", of a run that has an energy.
std::string energy_text(const summary& run);

// "exit status 0", "killed by SIGSEGV", or empty if it is not known.
std::string outcome_text(const summary& run);

}  // namespace gpumon
