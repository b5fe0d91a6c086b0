#include "features/energy/power_profile.hpp"

#include "analysis/row_spacing.hpp"

namespace gpumon {

void power_profile::add(const power_sample& watts) {
    if (watts.slot == 0) curve_.add_fine(watts.t, watts.watts);
}

void power_profile::add(const row& taken) {
    curve_.add_row(taken.t, taken.gpu(0, metric::power), row_spacing(interval_).reach());
    samples_.push_back({samples_.empty() ? micros{} : taken.t, taken.gpu(0, metric::temp),
                        taken.gpu(0, metric::memory_usage), std::nullopt});
}

std::vector<power_profile::sample> power_profile::finish(micros end) && {
    if (samples_.empty()) samples_.emplace_back();
    while (samples_.size() > 1 && samples_.back().t >= end) samples_.pop_back();
    samples_.push_back(samples_.back());  // the last row's readings still stand at the end
    samples_.back().t = end;

    curve_total before = curve_.at({}).total;
    for (std::size_t i = 0; i < samples_.size(); ++i) {
        const nanos until =
            i + 1 < samples_.size() ? nanos{samples_[i].t + samples_[i + 1].t} / 2 : nanos{end};
        curve_.forget_before(samples_[i].t);
        const curve_total now = curve_.at(until).total;
        const curve_total part = now - std::exchange(before, now);
        if (part.covered_s() > 0) samples_[i].power_w = part.joules / part.covered_s();
    }
    return std::move(samples_);
}

}  // namespace gpumon
