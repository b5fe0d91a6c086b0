// Every vendor's GPUs under one numbering: NVIDIA's, and then AMD's.
#pragma once

#include "collect/providers/provider.hpp"

namespace gpumon {

class machine {
public:
    // Throws, with the cause and the remedy, if there is no GPU. May never return.
    machine();

    const std::vector<device>& devices() const { return devices_; }
    gpu_provider& provider_of(const device& gpu) const {
        return gpu.vendor == amd ? *amd_ : *nvidia_;
    }
    // Why NVIDIA's GPUs are missing, where its driver is there.
    const std::optional<std::string>& problem() const { return problem_; }

private:
    std::shared_ptr<gpu_provider> nvidia_;
    std::shared_ptr<gpu_provider> amd_;
    std::vector<device> devices_;
    std::optional<std::string> problem_;
};

// What /sys and /proc lie in, where they are read for GPUs: "", unless GPU_MONITOR_SYSROOT says.
std::string system_root();

}  // namespace gpumon
