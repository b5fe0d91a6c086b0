// The few parts of NVTX 3's injection interface that we use. A test checks these declarations
// against NVTX's header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpumon::inject::nvtx {

using any_function = void (*)();

constexpr std::uint32_t callbacks_table = 1;

struct callbacks {
    std::size_t size;
    int (*function_table)(int module, any_function*** slots, unsigned* count);
};

enum module : int { core = 1, core2 = 5 };

enum core_slot : unsigned {
    mark_ex = 1,
    mark_a,
    mark_w,
    start_ex,
    start_a,
    start_w,
    end,
    push_ex,
    push_a,
    push_w,
    pop
};

enum core2_slot : unsigned {
    domain_mark = 1,
    domain_start,
    domain_end,
    domain_push,
    domain_pop,
    register_a = 10,
    register_w,
    create_domain_a,
    create_domain_w
};

enum message_type : std::int32_t { ascii = 1, wide = 2, registered = 3 };

struct attributes {
    std::uint16_t version;
    std::uint16_t size;
    std::uint32_t category;
    std::int32_t color_type;
    std::uint32_t color;
    std::int32_t payload_type;
    std::int32_t reserved;
    std::uint64_t payload;
    std::int32_t message_type;
    const void* message;
};

}  // namespace gpumon::inject::nvtx
