#include "commands/record/late_gpus.hpp"

namespace gpumon {
namespace {

constexpr std::chrono::seconds late_gpu_timeout{30};
constexpr std::size_t max_backlog_records = 200'000;

}  // namespace

void late_gpu_backlog::keep(const batch& gathered) {
    if (!batches_) return;
    batches_->push_back(gathered);
    record_count_ += gathered.size();
}

std::optional<std::vector<batch>> late_gpu_backlog::take_if_gpus_arrived(const sample_feed& feed,
                                                                         micros elapsed) {
    if (!feed.is_discovering() && !feed.found().gpus.empty())
        return std::exchange(batches_, std::nullopt);
    if (!feed.is_discovering() || elapsed > late_gpu_timeout || record_count_ > max_backlog_records)
        stop_waiting();
    return std::nullopt;
}

void drop_gpus_without_columns(batch& gathered, std::size_t gpu_count) {
    gathered.erase_if([&](const auto& record) {
        if constexpr (requires { record.slot; }) {
            return record.slot >= gpu_count;
        } else {
            return false;
        }
    });
}

}  // namespace gpumon
