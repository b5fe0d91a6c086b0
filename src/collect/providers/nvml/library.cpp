#include "collect/providers/nvml/library.hpp"

#include <dlfcn.h>

#include <cstring>

#include "base/text/format.hpp"
#include "collect/providers/provider.hpp"

namespace gpumon::nvml {
namespace {

void* open_library() {
    if (void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY)) return library;
    const std::string reason = dlerror();
    if (void* library = dlopen("libnvidia-ml.so", RTLD_LAZY)) return library;
    throw no_driver_error(
        formatted("NVIDIA's driver library did not load ({}); run on a GPU node, or give the "
                  "container its GPUs",
                  reason));
}

std::string_view words_for(status code) {
    switch (code) {
        case invalid_argument: return "the driver rejected the request";
        case not_supported: return "not supported";
        case no_permission: return "no permission";
        case not_found: return "not found";
        case driver_not_loaded:
            return "the NVIDIA driver is not loaded; run on a GPU node, or give the container its "
                   "GPUs";
        case timed_out: return "the driver timed out";
        case function_not_found:
        case argument_version_mismatch: return "not supported by this driver's version";
        case gpu_is_lost: return "it has fallen off the bus; tell the machine's administrator";
        case reset_required: return "it needs a reset; tell the machine's administrator";
        case library_mismatch:
            return "driver and library version mismatch; the machine needs a reboot after its "
                   "driver update";
        default: return "driver error";
    }
}

template <typename Number>
double read_as(raw_value value) {
    Number number{};
    std::memcpy(&number, &value, sizeof number);
    return static_cast<double>(number);
}

}  // namespace

void* find_symbol(void* library, std::initializer_list<const char*> names) {
    for (const char* name : names) {
        if (void* address = dlsym(library, name)) return address;
    }
    return nullptr;
}

library::library() : so_(open_library()) {
    if (const status code = init(); code != success) {
        const std::string text = "NVML did not start: " + failure_of(code).reason;
        if (code == driver_not_loaded) throw no_driver_error(text);
        throw std::runtime_error(text);
    }
}

library::~library() { shutdown(); }

failure failure_of(status code) {
    auto what = failure_kind::error;
    if (is_unsupported(code)) what = failure_kind::unsupported;
    if (code == no_permission) what = failure_kind::refused;
    if (code == gpu_is_lost || code == reset_required) what = failure_kind::gpu_lost;
    return {what, formatted("{} (NVML error {})", words_for(code), code)};
}

bool succeeded(status code, answer& out) {
    if (code != success) out.failed = failure_of(code);
    return code == success;
}

double to_double(value_type type, raw_value value) {
    switch (type) {
        case value_type::f64: return read_as<double>(value);
        case value_type::u32: return read_as<unsigned>(value);
        case value_type::ulong:
        case value_type::u64: return read_as<unsigned long long>(value);
        case value_type::i64: return read_as<long long>(value);
        case value_type::i32: return read_as<int>(value);
        case value_type::u16: return read_as<unsigned short>(value);
    }
    return std::numeric_limits<double>::quiet_NaN();
}

}  // namespace gpumon::nvml
