#include "collect/providers/machine.hpp"

#include "base/os/environment.hpp"
#include "collect/providers/amdgpu/amdgpu_provider.hpp"
#include "collect/providers/nvml/nvml_provider.hpp"

namespace gpumon {

std::string system_root() { return environment::current().get("GPU_MONITOR_SYSROOT").value_or(""); }

std::vector<provider_entry> known_providers() {
    return {
        // NVIDIA comes first, because its GPUs keep the numbers that nvidia-smi gives them.
        {"NVIDIA", [](int /*first_index*/) { return open_nvml(); }},
        {"AMD", [](int first_index) { return open_amdgpu(system_root(), first_index); }},
    };
}

machine::machine(const std::vector<provider_entry>& providers) {
    std::optional<std::string> first_absence;
    for (const provider_entry& entry : providers) {
        try {
            const auto provider = entry.open(devices_.empty() ? 0 : devices_.back().index + 1);
            for (const device& gpu : provider->devices()) {
                devices_.push_back(gpu);
                provider_by_index_[gpu.index] = provider;
            }
        } catch (const no_driver_error& error) {
            if (!first_absence) first_absence = error.what();
        } catch (const std::runtime_error& error) {
            problems_.push_back({entry.vendor, error.what()});
        }
    }
    if (!devices_.empty()) return;
    throw std::runtime_error(problems_.empty() ? first_absence.value_or("no driver lists a GPU")
                                               : problems_.front().reason);
}

}  // namespace gpumon
