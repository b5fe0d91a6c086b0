// How much of each moment some kind of work took, in slots that widen as the run goes on.
#pragma once

#include <algorithm>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

// The work may come in any order. Overlapping work adds up, until a slot is full.
class busy_strip {
public:
    void add(nanos begin, nanos duration) {
        const nanos end = begin + duration;
        for (; end / width_ >= max_slots; width_ *= 2) {
            for (std::size_t i = 0; i < slots_.size(); ++i)
                slots_[i / 2] += i == 0 ? nanos{} : std::exchange(slots_[i], {});
        }
        for (nanos from = begin; from < end;) {
            const nanos to = std::min(end, (from / width_ + 1) * width_);
            nanos& slot = slots_[static_cast<std::size_t>(from / width_)];
            slot = std::min(slot + (to - std::exchange(from, to)), width_);
        }
    }

    nanos width() const { return width_; }
    const std::vector<nanos>& slots() const { return slots_; }

private:
    static constexpr long max_slots = 8192;

    nanos width_{1024};
    std::vector<nanos> slots_ = std::vector<nanos>(max_slots);
};

}  // namespace gpumon
