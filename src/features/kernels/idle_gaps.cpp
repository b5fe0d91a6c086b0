#include "features/kernels/idle_gaps.hpp"

#include <algorithm>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_waiting = 200'000;
constexpr std::size_t longest_kept = 5;
// A launch takes the host 3 to 10 us, and a framework's operator a few tens.
constexpr nanos short_work = 30us;
constexpr nanos short_gap = 100us;

}  // namespace

void gap_finder::add(nanos begin, nanos duration) {
    waiting_.emplace_back(begin, begin + duration);
    if (waiting_.size() >= max_waiting) settle(max_waiting / 2);
}

void gap_finder::settle(std::size_t count) {
    if (!std::is_sorted(waiting_.begin(), waiting_.end()))
        std::sort(waiting_.begin(), waiting_.end());
    for (std::size_t i = 0; i < count; ++i) {
        const auto [begin, end] = waiting_[i];
        if (busy_from_ && begin > busy_until_) {
            const idle_gap gap{to_seconds(busy_until_), to_seconds(begin - busy_until_)};
            ++found_.gaps;
            found_.idle_s += gap.duration_s;
            if (busy_until_ - *busy_from_ < short_work && begin - busy_until_ < short_gap) {
                ++found_.starved_launches;
                found_.starved_busy_s += to_seconds(busy_until_ - *busy_from_);
                found_.starved_idle_s += gap.duration_s;
            }
            auto& longest = found_.longest;
            longest.insert(
                std::find_if(longest.begin(), longest.end(),
                             [&](auto each) { return each.duration_s < gap.duration_s; }),
                gap);
            if (longest.size() > longest_kept) longest.pop_back();
        }
        if (!busy_from_ || begin > busy_until_) busy_from_ = busy_until_ = begin;
        found_.busy_s += to_seconds(std::max(end, busy_until_) - busy_until_);
        busy_until_ = std::max(end, busy_until_);
    }
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<long>(count));
}

gap_summary gap_finder::finish() && {
    settle(waiting_.size());
    return found_;
}

}  // namespace gpumon
