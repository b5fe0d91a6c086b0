#include "collect/providers/machine.hpp"

#include "base/os/environment.hpp"
#include "collect/providers/amdgpu/amdgpu_provider.hpp"
#include "collect/providers/nvml/nvml_provider.hpp"

namespace gpumon {

std::string system_root() { return environment::current().get("GPU_MONITOR_SYSROOT").value_or(""); }

machine::machine() {
    std::string lack;
    try {
        nvidia_ = open_nvml();
        devices_ = nvidia_->devices();
    } catch (const no_driver_error& error) {
        lack = error.what();
    } catch (const std::runtime_error& error) {
        problem_ = lack = error.what();
    }
    amd_ = open_amdgpu(system_root(), devices_.empty() ? 0 : devices_.back().index + 1);
    devices_.insert(devices_.end(), amd_->devices().begin(), amd_->devices().end());
    if (devices_.empty()) throw std::runtime_error(lack);
}

}  // namespace gpumon
