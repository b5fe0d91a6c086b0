// The few parts of NVTX 3's injection interface that we use. The tests check these declarations
// with clients that are built from NVTX's own headers.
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

// An extension of NVTX hands the tool one of these, with slots for the tool's functions.
struct extension {
    struct segment {
        std::size_t id;
        std::size_t slot_count;
        std::intptr_t* slots;
    };
    std::uint16_t nvtx_version;
    std::uint16_t size;
    std::uint16_t module_id;
    std::uint16_t compatibility_id;
    std::size_t segment_count;
    segment* segments;
};

constexpr std::uint16_t payload_module = 2;
// The slots below are the same in versions 0x0103, which NCCL bundles, and 0x0104.
constexpr std::uint16_t payload_major_version = 1;

enum payload_slot : unsigned {
    register_schema = 0,
    payload_mark = 2,
    payload_push,
    payload_pop,
    payload_start,
    payload_end,
    domain_is_enabled
};

struct payload {
    std::uint64_t schema_id;
    std::size_t size;
    const void* bytes;
};

enum entry_flag : std::uint64_t {
    entry_is_pointer = 1U << 1U,
    entry_is_fixed_array = 1U << 4U,
    entry_is_zero_terminated = 2U << 4U,
    entry_is_deep_copied = 1U << 8U,
    entry_is_hidden = 1U << 9U,
    entry_is_message = 1U << 10U
};

enum entry_type : std::uint64_t { c_string = 75, utf8_string = 76, registered_string = 80 };

struct schema_entry {
    std::uint64_t flags;
    std::uint64_t type;
    const char* name;
    const char* description;
    std::uint64_t length;
    std::uint64_t offset;  // 0 in any entry but the first means "after the previous entry"
    const void* semantics;
    const void* reserved;
};

enum schema_field : std::uint64_t { has_alignment = 1U << 7U, has_id = 1U << 8U };
enum schema_type : std::uint64_t { static_schema = 1, dynamic_schema = 2 };
constexpr std::uint64_t first_generated_schema_id = 1ULL << 32U;

struct schema {
    std::uint64_t fields;
    const char* name;
    std::uint64_t type;
    std::uint64_t flags;
    const schema_entry* entries;
    std::size_t entry_count;
    std::size_t static_size;
    std::size_t max_alignment;
    std::uint64_t id;
};

}  // namespace gpumon::inject::nvtx
