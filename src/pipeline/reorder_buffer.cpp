#include "pipeline/reorder_buffer.hpp"

#include <algorithm>

namespace gpumon {
namespace {

template <typename Queue>
micros next_time(const Queue& queue) {
    return queue.empty() ? micros::max() : queue.front().t;
}

}  // namespace

void timeline::merge(std::deque<timed_value>& queue, const std::vector<timed_value>& values) const {
    if (values.empty()) return;
    std::copy_if(values.begin(), values.end(), std::back_inserter(queue),
                 [&](const timed_value& value) { return value.t > released_; });
    std::stable_sort(queue.begin(), queue.end(),
                     [](const timed_value& a, const timed_value& b) { return a.t < b.t; });
}

void timeline::add(const batch& gathered) {
    rows_.insert(rows_.end(), gathered.rows.begin(), gathered.rows.end());
    merge(power_, gathered.power_w);
    merge(energy_, gathered.energy_j);
}

void timeline::release(micros t, record_sink& sink) {
    for (;;) {
        const micros next = std::min({next_time(power_), next_time(rows_), next_time(energy_)});
        if (next > t || next == micros::max()) break;
        released_ = std::max(released_, next);
        if (next_time(power_) == next) {
            sink.on_power(power_.front());
            power_.pop_front();
        } else if (next_time(rows_) == next) {
            sink.on_row(rows_.front());
            rows_.pop_front();
        } else {
            sink.on_energy_counter(energy_.front());
            energy_.pop_front();
        }
    }
}

}  // namespace gpumon
