#include "features/limits/run_history.hpp"

#include <algorithm>

namespace gpumon {

double seconds_seen(const history_slice& history) {
    double most = 0;
    for (const gpu_history& gpu : history) most = std::max(most, gpu.profile.total().seconds);
    return most;
}

history_slice run_history::sum(std::size_t first, std::size_t last) const {
    history_slice total(splitters_.size());
    for (std::size_t i = first; i < std::min(last, slices_.size()); ++i) {
        for (std::size_t slot = 0; slot < total.size(); ++slot) total[slot].add(slices_[i][slot]);
    }
    return total;
}

history_slice& run_history::slice_at(micros t) {
    for (; t / length_ >= static_cast<long>(max_slices); length_ *= 2) {
        std::vector<history_slice> wider;
        for (std::size_t i = 0; i < slices_.size(); i += 2) wider.push_back(sum(i, i + 2));
        slices_ = std::move(wider);
    }
    const auto index = static_cast<std::size_t>(std::max(t, micros{}) / length_);
    if (index >= slices_.size()) slices_.resize(index + 1, history_slice(splitters_.size()));
    return slices_[index];
}

void run_history::file_windows(std::size_t slot) {
    for (const auto& [end, is, time] : finished_) {
        for (micros from = end - from_seconds(time.seconds); from < end;) {
            gpu_history& into = slice_at(from)[slot];
            const micros to = std::min(end, (std::max(from, micros{}) / length_ + 1) * length_);
            into.profile.add(is, time, to_seconds(to - std::exchange(from, to)) / time.seconds);
        }
    }
    finished_.clear();
}

void run_history::add(const row& sample, micros since_last, const std::vector<device>& gpus) {
    history_slice& slice = slice_at(sample.t - since_last / 2);
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        if (slot < sample.gpus.size())
            slice[slot].health.add(sample.gpus[slot], to_seconds(since_last));
    }
    if (since_last == micros{}) return finish(gpus);
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        if (gpus[slot].is_divided && gpus.size() > 1) continue;  // its slices do the work
        splitters_[slot].add(sample.with_host_cpu(slot), sample.t, since_last, gpus[slot],
                             finished_);
        if (!finished_.empty()) file_windows(slot);
    }
}

void run_history::finish(const std::vector<device>& gpus) {
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        splitters_[slot].finish(gpus[slot], finished_);
        file_windows(slot);
    }
}

}  // namespace gpumon
