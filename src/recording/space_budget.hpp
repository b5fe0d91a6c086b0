// Decides how much a recording may still write. As space runs out, detail is dropped first, and
// then more and more of the rows.
#pragma once

#include <cstdint>
#include <optional>

namespace gpumon {

constexpr std::uint64_t usual_size_limit = std::uint64_t{2} << 30U;

struct disk_space {
    std::uint64_t free_bytes;
    std::uint64_t total_bytes;
};

struct allowance {
    bool detail = true;
    std::uint64_t row_stride = 1;  // one row in this many is written; 0: none
    bool because_of_disk = false;
};

class space_budget {
public:
    // `reserved_bytes` are kept for what is written whatever happens: the end and the totals.
    space_budget(std::uint64_t max_bytes, std::uint64_t reserved_bytes);

    void disk_has(const disk_space& space, std::uint64_t written_so_far);
    allowance at(std::uint64_t written) const;

private:
    double usable_bytes_;
    std::optional<double> disk_full_at_;  // in bytes written
    double disk_margin_bytes_ = 0;
};

}  // namespace gpumon
