#include "collect/providers/cuda_device.hpp"

#include <dlfcn.h>

#include <array>

#include "model/device.hpp"

namespace gpumon {
namespace {

constexpr const char* driver_library = "libcuda.so.1";

template <typename... Args>
bool call(void* driver, const char* name, Args... arguments) {
    const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(driver, name));
    return function != nullptr && function(arguments...) == 0;
}

std::optional<std::string> uuid_of(void* driver, int device) {
    std::array<unsigned char, 16> bytes{};
    // Under MIG, cuDeviceGetUuid names the whole card, whereas its _v2 names the slice.
    if (!call(driver, "cuDeviceGetUuid", bytes.data(), device)) return std::nullopt;
    return uuid_text(bytes);
}

}  // namespace

std::optional<std::string> current_cuda_device() {
    void* driver = dlopen(driver_library, RTLD_LAZY | RTLD_NOLOAD);
    if (driver == nullptr) return std::nullopt;
    int device = 0;
    auto uuid = call(driver, "cuCtxGetDevice", &device) ? uuid_of(driver, device) : std::nullopt;
    dlclose(driver);
    return uuid;
}

std::optional<int> cuda_ordinal_of(const std::string& uuid) {
    void* driver = dlopen(driver_library, RTLD_LAZY);
    if (driver == nullptr || !call(driver, "cuInit", 0U)) return std::nullopt;
    for (int ordinal = 0, device = 0;
         ordinal < 256 && call(driver, "cuDeviceGet", &device, ordinal); ++ordinal) {
        if (uuid_of(driver, device) == uuid) return ordinal;
    }
    return std::nullopt;
}

std::optional<std::string> first_cuda_device() {
    void* driver = dlopen(driver_library, RTLD_LAZY);  // once initialised, it must stay
    int device = 0;
    const bool found =
        driver != nullptr && call(driver, "cuInit", 0U) && call(driver, "cuDeviceGet", &device, 0);
    return found ? uuid_of(driver, device) : std::nullopt;
}

}  // namespace gpumon
