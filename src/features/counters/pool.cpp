// Pools the counters of ranks. The driver lets only one process at a time sample a GPU's counters,
// so no two recordings count the same moment.
#include "features/ranks/placement.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

class counters_pool final : public pool {
public:
    void merge(summary& job, const summary& rank, const rank_placement& place) override {
        for (std::size_t slot = 0; slot < rank.gpus.size(); ++slot) {
            if (!rank.gpus[slot].counters) continue;
            auto& total = job.gpus[place.gpus[slot].number].counters;
            (total ? *total : total.emplace()).merge(*rank.gpus[slot].counters);
        }
    }
};

}  // namespace

std::unique_ptr<pool> counters_feature::make_pool() { return std::make_unique<counters_pool>(); }

}  // namespace gpumon
