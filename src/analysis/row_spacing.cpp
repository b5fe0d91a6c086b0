#include "analysis/row_spacing.hpp"

#include <algorithm>

namespace gpumon {

using namespace std::chrono_literals;

micros row_spacing::reach() const {
    if (interval_) return std::max<micros>(*interval_ * 5 / 2, 1s);
    // A file that does not say its interval may have been thinned, by a factor of four at a time.
    return usual_ == micros{} ? std::chrono::years{100} : std::max<micros>(usual_ * 8, 2s);
}

micros row_spacing::advance(micros t) {
    const micros step = t - std::exchange(last_, t).value_or(t);
    const bool is_hole = step > reach();
    // After a hole the threshold rises, so that a lasting change of pace is soon taken as the new
    // one.
    if (step > micros{}) usual_ = is_hole ? usual_ * 8 : std::max(step, usual_ - usual_ / 8);
    usual_ = std::min<micros>(usual_, 24h);
    return is_hole ? micros{} : step;
}

}  // namespace gpumon
