// The parts of CUPTI that tracing uses. Each release has its own version of a record, but from 11.8
// to 13 all versions begin with the same fields. tests/collect/providers/cupti_abi_check.cpp checks
// these declarations against each release's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gpumon::cupti {

constexpr std::uint32_t oldest_version = 18;  // CUDA 11.8
constexpr int other_subscriber = 39;
constexpr std::uint32_t forced_flush = 1;

enum activity_kind : std::uint32_t { copy = 1, fill = 2, kernel = 10, peer_copy = 22, paging = 25 };

enum copy_kind : std::uint8_t {
    host_to_device = 1,
    device_to_host = 2,
    host_to_array = 3,
    array_to_host = 4,
    host_to_host = 9,
    peer_to_peer = 10,
};

enum memory_kind : std::uint8_t { pageable = 1, pinned = 2, managed = 5, managed_static = 7 };

enum paging_kind : std::uint32_t {
    moved_to_device = 1,
    moved_to_host = 2,
    cpu_fault = 3,
    gpu_fault = 4,
    thrashing = 5,
    moved_to_peer = 8,
};

struct kernel_record {
    activity_kind kind;
    std::uint16_t cache_config;
    std::uint16_t registers;
    std::uint64_t unused_1;
    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t unused_2;
    std::uint32_t device;
    std::uint32_t context;
    std::uint32_t stream;
    std::array<std::uint32_t, 3> grid;
    std::array<std::uint32_t, 3> block;
    std::array<std::uint32_t, 4> unused_3;
    std::uint32_t correlation;
    std::uint64_t grid_id;
    const char* name;
    std::array<std::uint64_t, 4> unused_4;
    std::uint64_t graph_node;  // 0 for a kernel that was launched on its own
};

// A fill's record has the same layout from `bytes` on.
struct copy_record {
    activity_kind kind;
    copy_kind direction;
    memory_kind from;
    memory_kind to;
    std::uint64_t bytes;
    std::uint64_t start;
    std::uint64_t end;
    std::uint32_t device;
    std::uint32_t context;
    std::uint32_t stream;
    // This is the id of the driver call, also for a copy that was made through the runtime API.
    std::uint32_t correlation;
};

// A copy between two GPUs begins as a `copy_record` does, but has its correlation id further on.
struct peer_copy_record {
    std::array<std::uint32_t, 15> unused;
    std::uint32_t correlation;
};

struct paging_record {
    activity_kind kind;
    paging_kind what;
    std::uint64_t value;
    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t address;
    std::uint32_t from;
    std::uint32_t to;
};

struct paging_config {
    std::uint32_t scope = 2;  // all devices
    paging_kind what;
    std::uint32_t device = 0;
    std::uint32_t enable = 1;
};

enum domain : std::uint32_t { driver_api = 1, resource = 3 };
constexpr std::uint32_t init_finished = 5;
constexpr std::uint32_t module_loaded = 6;

struct call_data {
    std::uint32_t is_exit;
    const char* function;
    const void* arguments;
    const int* result;
    const char* symbol;
    void* context;
    std::uint32_t context_id;
    std::uint64_t* carried;  // CUPTI keeps this value from the call's entry to its exit.
    std::uint32_t correlation;
};

// Where the stream lies among a call's arguments.
constexpr std::size_t launch_stream_offset = 40;
constexpr std::size_t launch_config_stream_offset = 32;
constexpr std::size_t graph_stream_offset = 8;

// Where a graph's instantiation has its flags, or the pointer to a struct that begins with them.
constexpr std::size_t instantiate_flags_offset = 16;
constexpr std::uint64_t device_launch_flag = 4;

using callback = void (*)(void*, domain, std::uint32_t, const void*);
using buffer_wanted = void (*)(std::uint8_t**, std::size_t*, std::size_t*);
using buffer_filled = void (*)(void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t);

struct functions {
    int (*get_version)(std::uint32_t*);
    int (*result_text)(int, const char**);
    int (*subscribe)(void**, callback, void*);
    int (*subscribe_v2)(void**, callback, void*, void*);  // null before CUDA 13
    int (*unsubscribe)(void*);
    int (*callback_name)(domain, std::uint32_t, const char**);
    int (*enable_callback)(std::uint32_t, void*, domain, std::uint32_t);
    int (*set_clock)(std::uint64_t (*)());
    int (*set_buffers)(buffer_wanted, buffer_filled);
    int (*enable)(activity_kind);
    int (*disable)(activity_kind);
    int (*configure_paging)(paging_config*, std::uint32_t);
    int (*next_record)(std::uint8_t*, std::size_t, const activity_kind**);
    int (*dropped_records)(void*, std::uint32_t, std::size_t*);
    int (*flush)(std::uint32_t);
};

}  // namespace gpumon::cupti
