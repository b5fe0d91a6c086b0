// What `selftest` prints.
#pragma once

#include "features/selftest/load_check.hpp"

namespace gpumon {

std::string selftest_table(const std::vector<checked_reading>& readings);
// Describes one known load that ran without being recorded.
std::string load_text(const load_result& load);

}  // namespace gpumon
