// A job of many ranks as one page, whose size does not grow with their number.
#pragma once

#include "features/ranks/job_summary.hpp"

namespace gpumon {

std::string html_job_page(const job_summary& job);

}  // namespace gpumon
