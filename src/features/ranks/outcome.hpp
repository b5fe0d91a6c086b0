// How a job ended, from how its ranks did.
#pragma once

#include "features/ranks/job_summary.hpp"

namespace gpumon {

// Sets the whole's command and outcome, and adds the finding `rank_failed`.
void settle_outcome(job_summary& job);

}  // namespace gpumon
