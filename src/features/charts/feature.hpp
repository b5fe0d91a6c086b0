// Charts: the pictures of a job over time, which only the page has.
#pragma once

#include "features/feature.hpp"

namespace gpumon {

class chart_data;

struct charts_feature : feature {
    struct results : feature::results {
        // The charts' data is gathered only when a page is wanted, and is not in the JSON.
        std::shared_ptr<const chart_data> charts;
    };

    static constexpr bool is_filled_after_pooling = true;
    static void describe(const summary& job, document& report);
};

}  // namespace gpumon
