// The summary of a job of many ranks, which fits a screen however many there are.
#pragma once

#include "features/ranks/job_summary.hpp"

namespace gpumon {

std::string job_text(const job_summary& job);

// These two are for the page too. Of more than `most` GPUs, the unusual ones and the range are
// shown.
std::vector<std::vector<std::string>> job_gpu_cells(const job_summary& job, std::size_t most);
// What the totals leave out, or cover besides, each with its label.
named<std::string> job_caveats(const job_summary& job);

}  // namespace gpumon
