#include "features/selftest/loads/driver.hpp"

#include <dlfcn.h>

#include <array>

#include "base/text/format.hpp"

namespace gpumon::loads {

template <typename... Args>
void cuda_driver::call(const char* name, Args... arguments) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, name));
    if (function == nullptr) throw user_error("this CUDA driver lacks {}", name);
    const int code = function(arguments...);
    if (code == 0) return;
    const char* text = nullptr;
    if (void* describe = dlsym(library_, "cuGetErrorString"))
        reinterpret_cast<int (*)(int, const char**)>(describe)(code, &text);
    throw user_error("{} gave CUDA error {}, {}; `gpu_monitor doctor` may say why", name, code,
                     text != nullptr ? text : "unknown");
}

cuda_driver::cuda_driver() : library_(dlopen("libcuda.so.1", RTLD_LAZY)) {
    if (library_ == nullptr)
        throw user_error(
            "NVIDIA's CUDA driver did not load ({}); `gpu_monitor doctor` "
            "may say why",
            dlerror());
    void* context = nullptr;
    call("cuInit", 0U);
    call("cuDeviceGet", &device_, 0);
    call("cuDevicePrimaryCtxRetain", &context, device_);
    call("cuCtxSetCurrent", context);
}

int cuda_driver::attribute(int which) const {
    int value = 0;
    call("cuDeviceGetAttribute", &value, which, device_);
    return value;
}

void* cuda_driver::kernel(const char* ptx, const char* name) const {
    void* module = nullptr;
    void* function = nullptr;
    call("cuModuleLoadData", &module, static_cast<const void*>(ptx));
    call("cuModuleGetFunction", &function, module, name);
    return function;
}

void cuda_driver::launch(void* kernel, int blocks, int threads, std::uint64_t first,
                         std::uint64_t second) const {
    std::array<void*, 2> arguments = {&first, &second};
    void* const default_stream = nullptr;
    void** const no_extras = nullptr;
    call("cuLaunchKernel", kernel, static_cast<unsigned>(blocks), 1U, 1U,
         static_cast<unsigned>(threads), 1U, 1U, 0U, default_stream, arguments.data(), no_extras);
}

void cuda_driver::synchronise() const { call("cuCtxSynchronize"); }

device_address cuda_driver::allocate(std::size_t bytes) const {
    device_address place = 0;
    call("cuMemAlloc_v2", &place, bytes);
    return place;
}

void* cuda_driver::allocate_pinned(std::size_t bytes) const {
    void* place = nullptr;
    call("cuMemAllocHost_v2", &place, bytes);
    return place;
}

void cuda_driver::copy_in(device_address to, const void* from, std::size_t bytes) const {
    call("cuMemcpyHtoD_v2", to, from, bytes);
}

void cuda_driver::copy_out(void* to, device_address from, std::size_t bytes) const {
    call("cuMemcpyDtoH_v2", to, from, bytes);
}

}  // namespace gpumon::loads
