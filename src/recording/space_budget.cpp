#include "recording/space_budget.hpp"

#include <algorithm>
#include <cmath>

namespace gpumon {
namespace {

// Detail stops, and then rows are thinned, when these shares of the room are left.
constexpr double detail_stops_at = 0.25;
constexpr double thinning_starts_at = 0.125;
// The disk's free space is measured as a share of this margin, so detail stops with 64 MiB free.
constexpr double disk_margin_bytes = 256.0 * 1024 * 1024;

}  // namespace

space_budget::space_budget(std::uint64_t max_bytes, std::uint64_t reserved_bytes)
    : usable_bytes_(static_cast<double>(max_bytes - std::min(reserved_bytes, max_bytes / 2))) {}

void space_budget::disk_has(const disk_space& space, std::uint64_t written_so_far) {
    if (space.total_bytes == 0) return;  // some file systems do not say
    disk_full_at_ = static_cast<double>(written_so_far + space.free_bytes);
    disk_margin_bytes_ = std::min(disk_margin_bytes, static_cast<double>(space.total_bytes));
}

allowance space_budget::at(std::uint64_t written) const {
    const auto used = static_cast<double>(written);
    const double of_limit = 1 - used / usable_bytes_;
    const double of_disk = disk_full_at_ ? (*disk_full_at_ - used) / disk_margin_bytes_ : 1;
    const double left = std::min(of_limit, of_disk);

    allowance allowed{.detail = left > detail_stops_at, .because_of_disk = of_disk < of_limit};
    if (left > thinning_starts_at) return allowed;
    // Each time the room halves, a quarter as many rows are written, so each half lasts twice as
    // long as the one before.
    const double halvings = left > 0 ? std::floor(std::log2(thinning_starts_at / left)) + 1 : 99;
    allowed.row_stride = halvings < 16 ? 1ULL << (2 * static_cast<unsigned>(halvings)) : 0;
    return allowed;
}

}  // namespace gpumon
