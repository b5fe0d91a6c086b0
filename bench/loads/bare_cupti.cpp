// The least that a CUPTI client can do: it takes kernels' records, and throws them away.
#include <cupti.h>

#include <cstdint>
#include <cstdlib>

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
    cuptiActivityRegisterCallbacks(
        [](std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
            *size = std::size_t{8} << 20U;
            *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
            *max_records = 0;
        },
        [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) {
            std::free(buffer);
        });
    return cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS ? 1 : 0;
}
