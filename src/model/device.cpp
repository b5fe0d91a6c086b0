#include "model/device.hpp"

#include "base/text/format.hpp"

namespace gpumon {

std::string gpu_label(int index, std::optional<int> mig) {
    return mig ? formatted("{} MIG {}", index, *mig) : std::to_string(index);
}

std::string device::column_prefix() const {
    return mig ? formatted("gpu{}_mig{}_", index, *mig) : formatted("gpu{}_", index);
}

metric_set device::columns() const {
    metric_set set;
    for (const auto& column : metrics) {
        if (const auto id = find_metric(column)) set.add(*id);
    }
    return set;
}

void device::set_columns(const metric_set& set) {
    metrics.clear();
    set.for_each([&](metric id) {
        if (about(id).scope == scope::gpu) metrics.emplace_back(about(id).name);
    });
}

std::string uuid_text(const std::array<std::uint8_t, 16>& bytes) {
    std::string uuid = "GPU";
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        const bool begins_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        uuid += formatted("{}{:02x}", begins_group ? "-" : "", unsigned{bytes[i]});
    }
    return uuid;
}

std::string describe(const device& gpu) {
    if (gpu.fault) return formatted("{}: unusable ({})", gpu.index, *gpu.fault);
    return formatted("{}: {} ({})", gpu.label(), gpu.name.value_or("unnamed"),
                     gpu.uuid.value_or("no UUID"));
}

}  // namespace gpumon
