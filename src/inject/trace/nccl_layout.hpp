// The shared memory in which a process counts its NCCL calls for the monitor. The process never
// waits for the monitor: it overwrites launches that have not been read, and the counts stay exact.
#pragma once

#include <atomic>

#include "inject/trace/collective_kind.hpp"

namespace gpumon::nccl {

constexpr const char* file_prefix = "nccl.";
constexpr std::uint64_t layout_magic = 0x31'6c'63'63'6e'6d'70'67;  // "gpmnccl1"

struct communicator {
    std::atomic<bool> is_ready;  // the three members after it are filled in
    std::uint64_t hash;          // the same in all its ranks
    int rank;
    int size;
    // NCCL does not number the collectives of a CUDA graph, and reports only some ranks' replays.
    std::atomic<bool> has_graphs;
    std::array<std::atomic<std::uint64_t>, collective_names.size()> calls;
    std::array<std::atomic<std::uint64_t>, collective_names.size()> bytes;
    std::atomic<std::uint64_t> last_bytes;
    std::atomic<std::uint64_t> closed_ns;  // when it was destroyed or aborted, or 0
    // The kinds of the last 16 numbered calls, four bits each, with the newest in the lowest bits.
    std::atomic<std::uint64_t> recent_kinds;
    // Their call sites. That of the nth such call, from 0, is at n modulo 16.
    std::array<std::atomic<std::uint32_t>, 16> recent_sites;
    std::atomic<std::uint64_t> numbered_calls;
};

// The launch of one kernel. If it does several calls, the kind and the number are the first's.
struct launch {
    std::uint64_t t_ns;    // on the monotonic clock, just after the launch
    std::uint64_t number;  // of the call, from 1; 0 if it has none
    std::uint64_t bytes;
    std::uint32_t thread;
    std::uint16_t communicator;  // its place in `memory::communicators`
    collective_kind kind;
};

struct memory {
    static constexpr std::size_t capacity = 8192;

    std::uint64_t magic;
    int pid;
    std::atomic<std::uint32_t> communicator_count;  // may exceed the room for them
    std::atomic<std::uint64_t> last_call_ns;
    std::atomic<std::uint64_t> claimed;  // launches so far
    std::array<communicator, 512> communicators;
    // A launch is whole while its stamp is its place in the series, plus one.
    std::array<std::atomic<std::uint64_t>, capacity> stamps;
    std::array<launch, capacity> launches;
};

}  // namespace gpumon::nccl
