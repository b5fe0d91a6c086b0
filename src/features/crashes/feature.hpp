// Crashes: what is known of why a job died.
#pragma once

#include "features/feature.hpp"

namespace gpumon {

struct crashes_feature : feature {
    static void describe(const summary& job, document& report);
};

}  // namespace gpumon
