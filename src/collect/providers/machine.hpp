// Every vendor's GPUs under one numbering, and the provider that reads each of them.
#pragma once

#include <functional>
#include <map>

#include "collect/providers/provider.hpp"

namespace gpumon {

struct provider_entry {
    std::string vendor;  // as messages name it: "NVIDIA"
    // Numbers the vendor's GPUs from `first_index`, and may find none. Throws no_driver_error if
    // the driver is absent, and any other runtime_error if it is broken.
    std::function<std::shared_ptr<gpu_provider>(int first_index)> open;
};

// The vendors that we support, in the order in which their GPUs are numbered.
std::vector<provider_entry> known_providers();

// Why a vendor's GPUs are missing although its driver is installed.
struct driver_problem {
    std::string vendor;
    std::string reason;
};

class machine {
public:
    // Throws, with the cause and the remedy, if there is no GPU. May never return.
    explicit machine(const std::vector<provider_entry>& providers = known_providers());

    const std::vector<device>& devices() const { return devices_; }
    // `gpu` is one of `devices`, or a slice of one.
    gpu_provider& provider_of(const device& gpu) const { return *provider_by_index_.at(gpu.index); }
    const std::vector<driver_problem>& problems() const { return problems_; }

private:
    std::vector<device> devices_;
    std::map<int, std::shared_ptr<gpu_provider>> provider_by_index_;
    std::vector<driver_problem> problems_;
};

// The folder under which the GPUs' files in /sys and /proc are read: GPU_MONITOR_SYSROOT, or "".
std::string system_root();

}  // namespace gpumon
