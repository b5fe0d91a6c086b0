// A set of moments, held as the intervals that it consists of.
#pragma once

#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

struct time_interval {
    nanos begin{};
    nanos end{};

    nanos length() const { return end - begin; }
    nanos overlap_with(const time_interval& other) const {
        return std::max(std::min(end, other.end) - std::max(begin, other.begin), nanos{});
    }
};

class interval_set {
public:
    // Beyond `max_count` intervals, the closest are joined. That is for pictures, not for figures.
    explicit interval_set(std::size_t max_count = SIZE_MAX) : max_count_(max_count) {}

    // Intervals may come in any order, though in order of time is quickest.
    void add(time_interval added);
    void merge(const interval_set& other);

    // They are in order, and apart from each other.
    const std::vector<time_interval>& intervals() const { return intervals_; }
    // Whether one interval holds all of `inner`.
    bool contains(const time_interval& inner) const;
    nanos overlap_with(const time_interval& other) const;
    // The times between the intervals.
    std::vector<time_interval> holes() const;

private:
    std::size_t max_count_;
    nanos bridged_{};  // intervals that lie no further apart than this are one
    std::vector<time_interval> intervals_;
};

}  // namespace gpumon
