// Crashes: what is known of why a job died.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "features/feature.hpp"

namespace gpumon {

// What one recording says about a failure, as lines of a post-mortem.
struct crash_clues {
    std::vector<std::string> causes;       // faults, errors, suspects and a full memory
    std::vector<std::string> whereabouts;  // the open regions and the last messages
    bool has_fault = false;
    bool is_worth_telling = false;  // most failures have nothing to do with the GPU
};

struct rank_clues : crash_clues {
    std::string rank_name;
    std::optional<std::string> file;
};

struct crashes_feature : feature {
    struct results : feature::results {
        // A merged job keeps the clues of each rank that did not end well. They are not in the
        // JSON.
        std::vector<rank_clues> troubled_ranks;
    };

    static std::unique_ptr<pool> make_pool();
    static void describe(const summary& job, document& report);
};

}  // namespace gpumon
