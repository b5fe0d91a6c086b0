#include "features/explain/collector/window_judge.hpp"

#include <algorithm>

namespace gpumon {
namespace {

// A window has little work if it has few ops, and if the GPU was mostly idle.
constexpr std::int64_t few_window_ops = 50;
constexpr double mostly_idle = 0.2;
// The layers of a model repeat too, and pass for steps in a window that is shorter than the true
// step. Two such windows then share less than this of their kernels' time.
constexpr double min_shared_time = 0.6;
constexpr std::int64_t plenty_of_steps = 32;
// At these rates, half a window still holds a hundred steps.
constexpr double crowded_steps_per_s = 500;
constexpr double crowded_ops_per_s = 200'000;

}  // namespace

window_result::outcome window_judge::judge(const std::vector<window_digest>& digests,
                                           double sensed_work) {
    using outcome = window_result::outcome;
    std::map<int, double> shares;
    double total_s = 0;
    std::int64_t ops = 0;
    std::int64_t steps = 0;
    double window_s = 0;
    for (const window_digest& digest : digests) {
        steps = std::max(steps, digest.steps);
        window_s = std::max(window_s, to_seconds(digest.duration));
        for (const op_total& each : digest.ops) {
            shares[each.op] += each.time_s;
            total_s += each.time_s;
            ops += each.count;
        }
    }
    if (steps == 0 || total_s <= 0)
        return ops < few_window_ops && sensed_work < mostly_idle ? outcome::little_work
                                                                 : outcome::no_step;
    double shared = 0;
    for (auto& [op, share] : shares) {
        share /= total_s;
        if (const auto last = last_shares_.find(op); last != last_shares_.end())
            shared += std::min(share, last->second);
    }
    const bool is_first = std::exchange(last_shares_, std::move(shares)).empty();
    if (!is_first && shared < min_shared_time) return outcome::no_step;
    if (is_first || steps < plenty_of_steps) return outcome::steps;
    const bool is_crowded = static_cast<double>(steps) >= crowded_steps_per_s * window_s &&
                            static_cast<double>(ops) >= crowded_ops_per_s * window_s;
    return is_crowded ? outcome::crowded : outcome::many_steps;
}

}  // namespace gpumon
