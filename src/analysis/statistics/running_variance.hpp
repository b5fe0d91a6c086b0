// The mean and standard deviation of a stream of values, by Welford's method.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

namespace gpumon {

class running_variance {
public:
    running_variance() = default;
    // Takes up from the results of another.
    running_variance(std::int64_t count, double mean, std::optional<double> deviation)
        : count_(count),
          mean_(mean),
          squares_(std::pow(deviation.value_or(0), 2) * static_cast<double>(count - 1)) {}

    void add(double value) {
        const double off = value - mean_;
        mean_ += off / static_cast<double>(++count_);
        squares_ += off * (value - mean_);
    }

    void merge(const running_variance& other) {
        if (other.count_ == 0) return;
        const double off = other.mean_ - mean_;
        const auto own = static_cast<double>(count_);
        count_ += other.count_;
        const double share = static_cast<double>(other.count_) / static_cast<double>(count_);
        mean_ += off * share;
        squares_ += other.squares_ + off * off * own * share;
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
