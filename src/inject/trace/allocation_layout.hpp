// The part of the shared memory through which a process reports its allocations under --memory.
// The tracer only passes them on. The recorder keeps the accounts, so they survive a KILL.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace gpumon::trace {

// Whose code asked the driver for memory. The frameworks up to `tensorflow` keep pools.
enum class allocator : std::uint8_t {
    program,
    pytorch,
    jax,
    cupy,
    tensorflow,
    nccl,
    cublas,
    cudnn,
    cufft,
    cusolver,
    cusparse,
};
inline constexpr std::array allocator_names = {"",           "PyTorch",  "JAX",     "CuPy",
                                               "TensorFlow", "NCCL",     "cuBLAS",  "cuDNN",
                                               "cuFFT",      "cuSOLVER", "cuSPARSE"};
constexpr bool keeps_pool(allocator who) {
    return who != allocator::program && who <= allocator::tensorflow;
}

// Each comment names the members of `allocation_event` that the kind uses.
enum class allocation_kind : std::uint8_t {
    allocate,  // address, bytes, and in `handle` the context
    free,      // address
    fail,      // bytes
    // The driver's virtual memory lives until its handle is released and its mappings are undone.
    create,           // handle, bytes
    retain,           // handle
    release,          // handle
    map,              // address, handle
    unmap,            // address, bytes
    destroy_context,  // in `handle`, the context
    reset_device,
    // Within PyTorch's pool. Each also has the pool's `live` and `reserved` bytes.
    allocate_tensor,  // address, bytes
    free_tensor,      // address
    fail_tensor,      // bytes
    // live, reserved, in `bytes` the most that has ever been live, and in `handle` the size beyond
    // which the pool will not grow, or 0.
    read_pool,
    // The bytes in use on the card, and in `reserved` its capacity. `read_context` comes before the
    // process's first allocation there.
    read_card,
    read_context,
    load_code,  // for some GPU; the driver does not say how much memory that takes
};

// Set in the site of an allocation by a thread that has no Python frames. The rest is then the
// main thread's latest site, which is the caller's if this is PyTorch's backward pass.
constexpr std::uint32_t borrowed_site = 1U << 31U;

struct allocation_event {
    allocation_kind kind;
    allocator who = allocator::program;
    std::uint16_t device = 0;  // CUDA's ordinal
    std::uint32_t site = 0;
    std::uint64_t at_ns = 0;
    std::uint64_t address = 0;
    std::uint64_t handle = 0;
    std::uint64_t bytes = 0;
    std::uint64_t live = 0;
    std::uint64_t reserved = 0;
};

struct allocation_ring {
    alignas(64) std::atomic<std::uint64_t> written;
    // The events that are waiting for room in the ring, and those that were given up.
    std::atomic<std::uint64_t> waiting;
    std::atomic<std::uint64_t> dropped;
    alignas(64) std::atomic<std::uint64_t> read;
    // The monitor needs the process no longer to name the sites up to this one.
    std::atomic<std::uint32_t> named_site;
    std::array<allocation_event, std::size_t{1} << 14U> events;
};

}  // namespace gpumon::trace
