#include "features/limits/gpu_health.hpp"

#include <algorithm>

namespace gpumon {

void gpu_health::add(const readings& values, double weight) {
    util.add(values[metric::util], weight);

    if (const auto mask = values[metric::throttle]; mask && values[metric::util] != 0.0) {
        if (*mask == 0) {
            // Under a light load the clock is low for other reasons.
            const bool is_loaded = values[metric::util].value_or(1) >= 0.5;
            if (is_loaded)
                free_clock_mhz = std::max(free_clock_mhz, values[metric::sm_clock].value_or(0));
        } else {
            throttled_s += weight;
            throttled_clock_mhz.add(values[metric::sm_clock], weight);
            for (std::size_t i = 0; i < reason_s.size(); ++i) {
                if ((static_cast<std::uint32_t>(*mask) & throttle_reasons[i].bit) != 0)
                    reason_s[i] += weight;
            }
        }
    }

    if (const auto used = values[metric::memory_usage]) {
        const auto free = values[metric::memory_free];
        const double usable = free ? *used + *free : values[metric::memory_total].value_or(0);
        min_memory = std::min(min_memory, *used);
        max_memory = std::max(max_memory, *used);
        usable_memory = std::max(usable_memory, usable);
        if (usable > 0 && *used >= memory_full_at * usable) full_s += weight;
    }
}

void gpu_health::merge(const gpu_health& other) {
    util.merge(other.util);
    throttled_s += other.throttled_s;
    for (std::size_t i = 0; i < reason_s.size(); ++i) reason_s[i] += other.reason_s[i];
    throttled_clock_mhz.merge(other.throttled_clock_mhz);
    free_clock_mhz = std::max(free_clock_mhz, other.free_clock_mhz);
    min_memory = std::min(min_memory, other.min_memory);
    max_memory = std::max(max_memory, other.max_memory);
    usable_memory = std::max(usable_memory, other.usable_memory);
    full_s += other.full_s;
}

}  // namespace gpumon
