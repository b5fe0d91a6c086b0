// Any bytes give a fault or an error.
#include <stdexcept>

#include "features/crashes/gpu_core.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    try {
        const gpumon::gpu_fault fault = gpumon::read_gpu_core({data, size});
        gpumon::source_line_in(fault.module, fault.address.value_or(0));
    } catch (const std::runtime_error&) {
        return 0;
    }
    return 0;
}
