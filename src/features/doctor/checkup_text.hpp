// What `doctor` prints.
#pragma once

#include "features/doctor/diagnosis.hpp"

namespace gpumon {

std::string checkup_text(const checkup& found);

}  // namespace gpumon
