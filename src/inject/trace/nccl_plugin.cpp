// NCCL's profiler plugin. It counts each communicator's calls, and notes which of them each kernel
// does. NCCL reports a kernel's calls on the launching thread, just after the launch.
//
// It asks for no events from the GPU or from NCCL's proxy threads, which would slow the job down.
// Every function succeeds: where something is missing, the calls only go uncounted.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "inject/settings.hpp"
#include "inject/trace/call_sites.hpp"
#include "inject/trace/nccl_abi.hpp"
#include "inject/trace/nccl_layout.hpp"
#include "inject/trace/outbox.hpp"

namespace gpumon::nccl {
namespace {

std::atomic<memory*> shared_counts{nullptr};

// The launch whose calls NCCL is reporting on this thread.
struct pending_launch {
    launch made;
    int calls;
};
thread_local pending_launch pending{};

memory* make_shared_counts() {
    const char* folder = std::getenv(trace_folder_variable);  // NOLINT(concurrency-mt-unsafe)
    rlimit max_bytes{};
    getrlimit(RLIMIT_FSIZE, &max_bytes);  // a larger file would kill the job
    if (folder == nullptr || max_bytes.rlim_cur < sizeof(memory)) return nullptr;
    const auto now = static_cast<unsigned long long>(trace::now_ns());
    const auto path_with = [&](const char* prefix) {
        std::array<char, PATH_MAX> path{};
        std::ignore = std::snprintf(path.data(), path.size(), "%s/%s%s%d.%llu", folder, prefix,
                                    file_prefix, getpid(), now);
        return path;
    };
    const auto draft = path_with("new.");
    const int file = open(draft.data(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return nullptr;
    // Without this room, a full file system would answer a later write with SIGBUS.
    void* place = posix_fallocate(file, 0, sizeof(memory)) != 0
                      ? MAP_FAILED
                      : mmap(nullptr, sizeof(memory), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (place == MAP_FAILED) {
        unlink(draft.data());
        return nullptr;
    }
    auto* made = static_cast<memory*>(place);
    made->magic = layout_magic;
    made->pid = getpid();
    std::ignore = rename(draft.data(), path_with("").data());
    return made;
}

int add_communicator(void** context, int* activation_mask, const char* /*name*/, std::uint64_t hash,
                     int /*node_count*/, int rank_count, int rank, void* /*logger*/) noexcept {
    static std::once_flag once;
    std::call_once(once, [] { shared_counts = make_shared_counts(); });
    *context = nullptr;
    memory* shared = shared_counts;
    if (shared == nullptr || shared->pid != getpid()) return success;
    const std::uint32_t place = shared->communicator_count++;
    if (place >= shared->communicators.size()) return success;
    communicator& added = shared->communicators[place];
    added.hash = hash;
    added.rank = rank;
    added.size = rank_count;
    added.is_ready = true;
    *context = &added;
    *activation_mask = group_event | collective_event | point_to_point_event;
    return success;
}

int close_communicator(void* context) noexcept {
    if (context != nullptr) static_cast<communicator*>(context)->closed_ns = trace::now_ns();
    return success;
}

// NCCL names every type by its bits, as in "ncclBfloat16" and "ncclFloat8e4m3", except ncclUint8,
// which it calls "Unknown".
std::uint64_t bytes_of(std::size_t count, const char* datatype) {
    const std::string_view name = datatype != nullptr ? datatype : "";
    return count * (name.ends_with("64")   ? 8
                    : name.ends_with("32") ? 4
                    : name.ends_with("16") ? 2
                                           : 1);
}

void add_call(communicator& group, collective_kind kind, std::uint64_t number,
              std::uint64_t bytes) {
    group.bytes[index_of(kind)].fetch_add(bytes, std::memory_order_relaxed);
    if (pending.calls++ == 0) {
        const auto place = &group - shared_counts.load()->communicators.data();
        pending.made = {0, number, 0, 0, static_cast<std::uint16_t>(place), kind};
    }
    if (kind != pending.made.kind) pending.made = {};
    if (pending.made.kind != collective_kind::other) pending.made.bytes += bytes;
}

void add_collective(communicator& group, const event_description::collective_call& call) {
    const collective_kind kind =
        kind_of_nccl_function(call.function != nullptr ? call.function : "");
    // The size of these two is that of all the ranks' parts together, as nccl-tests counts it.
    const bool is_in_parts =
        kind == collective_kind::all_gather || kind == collective_kind::reduce_scatter;
    const std::uint64_t bytes = bytes_of(call.count, call.datatype) *
                                (is_in_parts ? static_cast<std::uint64_t>(group.size) : 1);
    std::atomic<std::uint64_t>& calls = group.calls[index_of(kind)];
    if (!is_numbered(kind)) {
        ++calls;
        return add_call(group, kind, 0, bytes);
    }
    if (calls.exchange(call.sequence + 1) > call.sequence) group.has_graphs = true;
    group.last_bytes = bytes;
    group.recent_kinds = group.recent_kinds << 4U | index_of(kind);
    group.recent_sites[group.numbered_calls++ % group.recent_sites.size()] =
        trace::current_call_site();
    add_call(group, kind, group.has_graphs ? 0 : call.sequence + 1, bytes);
}

void add_point_to_point(communicator& group, const event_description::point_to_point_call& call) {
    // Each byte is counted once, by its sender.
    const bool is_send = call.function != nullptr && std::string_view(call.function) == "Send";
    ++group.calls[index_of(collective_kind::send_receive)];
    add_call(group, collective_kind::send_receive, 0,
             is_send ? bytes_of(call.count, call.datatype) : 0);
}

int start_event(void* context, void** handle, event_description* description) noexcept {
    *handle = nullptr;
    if (context == nullptr) return success;
    // Other types of event can come with the context of another process, so it is not touched.
    if (description->type == group_event) {
        pending = {};
        *handle = &shared_counts;  // NCCL 2.27 reports calls only in a group that has a handle
    } else if (description->type == collective_event) {
        add_collective(*static_cast<communicator*>(context), description->collective);
    } else if (description->type == point_to_point_event) {
        add_point_to_point(*static_cast<communicator*>(context), description->point_to_point);
    }
    return success;
}

int stop_event(void* handle) noexcept {
    if (handle != &shared_counts || pending.calls == 0) return success;
    memory& shared = *shared_counts;
    pending.calls = 0;
    pending.made.t_ns = trace::now_ns();
    pending.made.thread = trace::this_thread_id();
    const std::uint64_t place = shared.claimed++;
    shared.stamps[place % memory::capacity] = 0;
    shared.launches[place % memory::capacity] = pending.made;
    shared.stamps[place % memory::capacity].store(place + 1, std::memory_order_release);
    shared.last_call_ns.store(pending.made.t_ns, std::memory_order_release);
    return success;
}

}  // namespace
}  // namespace gpumon::nccl

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming): NCCL looks this name up
[[gnu::visibility("default")]] gpumon::nccl::profiler ncclProfiler_v4 = {
    "gpu_monitor",
    gpumon::nccl::add_communicator,
    gpumon::nccl::start_event,
    gpumon::nccl::stop_event,
    [](void*, int, void*) { return gpumon::nccl::success; },
    gpumon::nccl::close_communicator};
}
