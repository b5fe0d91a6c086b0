// What `selftest` prints.
#pragma once

#include "features/selftest/load_check.hpp"

namespace gpumon {

std::string selftest_table(const std::vector<checked_reading>& readings);
// For one load that ran unwatched.
std::string load_text(const load_result& load);

}  // namespace gpumon
