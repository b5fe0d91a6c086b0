// Charts: the pictures of a job over time, which only the page has.
#pragma once

#include "features/feature.hpp"

namespace gpumon {

class chart_data;

struct charts_feature : feature {
    struct results : feature::results {
        // It is gathered only when a page is wanted, and is not a field.
        std::shared_ptr<const chart_data> charts;
    };

    static void describe(const summary& job, document& report);
};

}  // namespace gpumon
