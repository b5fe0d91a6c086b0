#include "features/summary.hpp"

namespace gpumon {
namespace {

// Ranks are priced together, at the first rates that any of them was given.
class bill_pool final : public pool {
public:
    void merge(summary& /*job*/, const summary& rank, const rank_placement& /*place*/) override {
        if (rank.bill) rates_ = rates_.or_else(rank.bill->rates);
    }
    void finish(summary& job) override { set_bill(job, rates_); }

private:
    energy_rates rates_;
};

}  // namespace

std::unique_ptr<pool> bill_feature::make_pool() { return std::make_unique<bill_pool>(); }

}  // namespace gpumon
