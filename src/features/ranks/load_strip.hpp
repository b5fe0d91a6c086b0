// One GPU's load and power along a job's time axis, in slots that widen as the job goes on.
#pragma once

#include <array>
#include <optional>

#include "base/text/units.hpp"

namespace gpumon {

class load_strip {
public:
    static constexpr std::size_t slot_count = 256;
    enum series : std::uint8_t { load, power };

    void add(micros t, series which, double value) {
        widen_to(t);
        mean& into = slots_[static_cast<std::size_t>(t / width_)][which];
        into.sum += static_cast<float>(value);
        ++into.count;
    }

    void add(load_strip other) {
        widen_to(other.width_ * (slot_count - 1));
        other.widen_to(width_ * (slot_count - 1));
        for (std::size_t i = 0; i < slot_count; ++i) pour(other.slots_[i], slots_[i]);
    }

    // Until the slots reach that far.
    void widen_to(micros t) {
        for (; t / width_ >= long{slot_count}; width_ *= 2) {
            for (std::size_t i = 1; i < slot_count; ++i) pour(slots_[i], slots_[i / 2]);
        }
    }

    micros width() const { return width_; }
    std::optional<double> at(std::size_t slot, series which) const {
        const mean& found = slots_.at(slot)[which];
        return found.count > 0 ? std::optional<double>(found.sum / found.count) : std::nullopt;
    }

private:
    struct mean {
        float sum = 0;
        float count = 0;
    };
    using slot_means = std::array<mean, 2>;

    static void pour(slot_means& from, slot_means& into) {
        for (const series which : {load, power}) {
            into[which].sum += from[which].sum;
            into[which].count += from[which].count;
        }
        from = {};
    }

    micros width_ = std::chrono::milliseconds{125};
    std::array<slot_means, slot_count> slots_{};
};

}  // namespace gpumon
