// How a job ended, from how its ranks did.
#pragma once

#include "features/ranks/rank_details.hpp"
#include "features/summary.hpp"

namespace gpumon {

// Sets the job's command and outcome, and adds the finding `rank_failed`.
void settle_outcome(summary& job, const std::vector<rank_details>& ranks);

}  // namespace gpumon
