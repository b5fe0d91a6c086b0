// Pools the findings that ranks have for the whole job, for one region or for one phase.
#pragma once

#include <map>

#include "analysis/findings/finding.hpp"
#include "features/ranks/placement.hpp"

namespace gpumon {

// What pooling a rank's findings needs to know about the rank.
struct verdict_origin {
    verdict_origin(const summary& of_rank, const rank_placement& place);

    std::string rank_name;
    std::optional<int> rank;
    std::map<int, std::size_t> card_numbers;  // in the job, by the card's index on its host
};

// Each finding is given once, with the number of GPUs that have it, and its worst case.
class verdict_pool {
public:
    void add(const verdict& judged, const verdict_origin& origin);
    verdict result(const summary& job) const;

private:
    struct pooled {
        finding worst;
        std::string worst_rank;
        std::vector<bool> is_on_gpu;  // by number
        std::size_t rank_count = 0;
    };

    struct pooled_sentence {
        std::string text;
        std::string first_rank;
        std::size_t other_ranks = 0;
    };

    // By id, and for a stall also by its line and what it went through.
    std::map<std::tuple<std::string, std::string, std::string>, pooled> findings_;
    // The pool keeps the first few `undecided` sentences, and counts the rest.
    std::vector<pooled_sentence> undecided_;
    std::size_t undecided_omitted_ = 0;
};

}  // namespace gpumon
