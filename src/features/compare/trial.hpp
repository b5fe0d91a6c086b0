// What a comparison keeps of one run, and of one cell's runs.
#pragma once

#include <map>

#include "analysis/statistics/inference.hpp"
#include "features/summary.hpp"

namespace gpumon {

// Quantities go by these names, by those of metrics, and by the prefixes and a name of the user's.
namespace compared {
constexpr const char* time = "time";
constexpr const char* energy = "energy";
constexpr const char* power = "power";
constexpr const char* peak_memory = "peak_memory";
constexpr const char* user = "user";
constexpr const char* system = "system";
constexpr std::string_view region_time = "region:";
constexpr std::string_view region_energy = "region_energy:";
constexpr std::string_view figure = "figure:";
}  // namespace compared

struct trial {
    int exit_code = 0;  // as a shell gives it: 128 and the signal; 124 if it timed out
    bool timed_out = false;
    std::optional<std::string> failure;  // its cause
    std::map<std::string, double> values;
    std::vector<std::string> findings;  // their ids
    std::vector<std::string> cautions;  // what may have disturbed it
    std::optional<trace_summary> trace;
};

// `signal_text` names the signal that ended it, if one did.
trial trial_of(const summary& run, const std::string& signal_text);

struct cell_runs {
    std::optional<std::string> setup_failure;
    std::vector<trial> warmups;
    std::vector<trial> rounds;  // from the first, until it was retired or the comparison ended
    std::vector<trial> traced;

    // A run that failed has none, unless failures are ignored and it ended by itself.
    round_values values(const std::string& name, bool ignores_failure) const;
    std::size_t failures() const;
    // passed, failed, flaky, timeout, setup_failed; or not_run, after an interruption.
    std::string status() const;
};

}  // namespace gpumon
