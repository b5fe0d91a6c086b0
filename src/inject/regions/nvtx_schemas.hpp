// Finds an event's name in an NVTX payload, which is a struct that a registered schema describes.
#pragma once

#include <string_view>

#include "inject/regions/nvtx_abi.hpp"

namespace gpumon::inject::nvtx {

// Remembers where the schema's payloads have their message, and returns the schema's id.
std::uint64_t add_schema(const void* domain, const schema* described);

// At most one member is set, and neither is if the payload has no message that we can locate.
struct payload_message {
    std::string_view text = {};
    const void* registered = nullptr;  // the handle of a registered string
};

payload_message message_in(const void* domain, const payload& data);

}  // namespace gpumon::inject::nvtx
