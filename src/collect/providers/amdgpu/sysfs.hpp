// The amdgpu driver's cards, as its files under /sys describe them.
#pragma once

#include "model/device.hpp"

namespace gpumon::amdgpu {

struct card {
    device facts;
    std::string folder;  // the PCI device's
    std::string hwmon;
    std::string power_file;
    std::optional<long> kfd_id;
};

// The first line, or nothing with errno set.
std::optional<std::string> read_line(const std::string& path);
std::optional<double> read_number(const std::string& path);

// In ROCm's order, and then by address. `root` is what /sys lies in.
std::vector<card> find_cards(const std::string& root, int first_index);

}  // namespace gpumon::amdgpu
