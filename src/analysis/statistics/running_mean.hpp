// The weighted mean of a stream of readings, some of which may be absent.
#pragma once

#include <optional>

namespace gpumon {

class running_mean {
public:
    void add(std::optional<double> value, double weight) {
        if (!value) return;
        sum_ += *value * weight;
        weight_ += weight;
    }
    void merge(const running_mean& other) {
        sum_ += other.sum_;
        weight_ += other.weight_;
    }
    std::optional<double> value() const {
        return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt;
    }

private:
    double sum_ = 0;
    double weight_ = 0;
};

// Adds to a total that is absent until one of its parts is known.
inline void add_known(std::optional<double>& total, std::optional<double> part, double share = 1) {
    if (part) total = total.value_or(0) + *part * share;
}

}  // namespace gpumon
