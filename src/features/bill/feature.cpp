#include "features/summary.hpp"

namespace gpumon {
namespace {

constexpr double joules_in_kwh = 3.6e6;

std::optional<energy_charge> charge_for(std::optional<double> joules, const energy_rates& rates) {
    if (!joules) return std::nullopt;
    energy_charge charge{*joules};
    add_known(charge.cost, rates.price, *joules / joules_in_kwh);
    add_known(charge.co2_g, rates.carbon_g, *joules / joules_in_kwh);
    return charge;
}

// Kinds of time that a run lacks took no energy. Absent if its energy is not divided by time.
std::optional<double> joules_of_kinds(const summary& job,
                                      std::initializer_list<std::string_view> kinds) {
    std::optional<double> joules;
    for (const time_share& each : job.time)
        add_known(joules, each.energy_j, std::ranges::count(kinds, each.kind) > 0 ? 1 : 0);
    return joules;
}

}  // namespace

void set_bill(summary& job, const energy_rates& rates) {
    energy_rates used = job.bill ? rates.or_else(job.bill->rates) : rates;
    // A recording may have been edited.
    for (std::optional<double>* rate : {&used.price, &used.carbon_g}) {
        if (*rate && !energy_rates::is_rate(**rate)) rate->reset();
    }
    job.bill.reset();
    if (!used.price && !used.carbon_g) return;
    job.bill = {used, job.total_energy ? charge_for(job.total_energy->joules, used) : std::nullopt,
                charge_for(job.energy_j, used),
                charge_for(joules_of_kinds(job, {time_kind::idle}), used),
                charge_for(joules_of_kinds(job, {time_kind::startup, time_kind::shutdown}), used)};
}

}  // namespace gpumon
