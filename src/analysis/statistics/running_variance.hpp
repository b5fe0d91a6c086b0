// The mean and standard deviation of a stream of values, as Welford sums them.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

namespace gpumon {

class running_variance {
public:
    void add(double value) {
        const double off = value - mean_;
        mean_ += off / static_cast<double>(++count_);
        squares_ += off * (value - mean_);
    }

    std::int64_t count() const { return count_; }
    double mean() const { return mean_; }
    double total() const { return mean_ * static_cast<double>(count_); }
    std::optional<double> deviation() const {
        return count_ > 1 ? std::optional(std::sqrt(squares_ / static_cast<double>(count_ - 1)))
                          : std::nullopt;
    }

private:
    std::int64_t count_ = 0;
    double mean_ = 0;
    double squares_ = 0;  // of the differences from the mean
};

}  // namespace gpumon
