#include "features/compare/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace gpumon {
namespace {

// Stopping as soon as the 95% interval is narrow favours moments when the spread is small by luck,
// and so calls equal commands different too often. Waiting for the 99% interval avoids that.
constexpr double stopping_confidence = 0.99;

}  // namespace

round_order::round_order(std::size_t cells, std::uint64_t seed) : random_(seed), order_(cells) {
    std::iota(order_.begin(), order_.end(), 0);
}

const std::vector<std::size_t>& round_order::next() {
    is_backwards_ = !is_backwards_;
    if (is_backwards_) std::reverse(order_.begin(), order_.end());
    // std::shuffle is avoided, because its order for a given seed differs between C++ libraries.
    for (std::size_t i = order_.size(); !is_backwards_ && i > 1; --i)
        std::swap(order_[i - 1], order_[random_() % i]);
    return order_;
}

stopping_rule::reason stopping_rule::check(int rounds, double spent_s,
                                           const std::vector<round_values>& times) const {
    if (rounds >= max_rounds) return reason::rounds;
    if (rounds < min_rounds) return reason::none;
    if (spent_s >= budget_s) return reason::budget;
    if (rounds % 2 != 0) return reason::none;
    const round_values ones(static_cast<std::size_t>(rounds), 1.0);
    for (std::size_t cell = times.size() > 1 ? 1 : 0; cell < times.size(); ++cell) {
        const auto ratio =
            paired_ratio(cell == 0 ? ones : times[0], times[cell], stopping_confidence);
        if (!ratio || ratio->high > ratio->value * (1 + precision)) return reason::none;
    }
    return reason::precision;
}

}  // namespace gpumon
