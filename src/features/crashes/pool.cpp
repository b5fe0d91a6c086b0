// Keeps each troubled rank's clues apart, so that a post-mortem does not mix the ranks up.
#include "features/crashes/post_mortem.hpp"
#include "features/ranks/placement.hpp"

namespace gpumon {
namespace {

class crashes_pool final : public pool {
public:
    void merge(summary& job, const summary& rank, const rank_placement& place) override {
        crash_clues clues = clues_of(rank, place.rank.start);
        if (clues.has_fault || rank.failed() || rank.complete == false)
            job.troubled_ranks.push_back({std::move(clues), place.rank.name(), place.rank.file});
    }
};

}  // namespace

std::unique_ptr<pool> crashes_feature::make_pool() { return std::make_unique<crashes_pool>(); }

}  // namespace gpumon
