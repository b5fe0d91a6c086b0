// NCCL over the stand-in CUPTI, for ranks in Python. They meet in a file that they all map, and it
// tells NCCL's profiler plugin what NCCL 2.28 does, in the same order.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <map>
#include <thread>

#include "fake_cupti/driver.hpp"
#include "inject/trace/nccl_abi.hpp"

namespace {

using gpumon::cupti::kernel_record;
namespace nccl = gpumon::nccl;

struct joined_rank {
    const nccl::profiler* plugin = nullptr;
    void* context = nullptr;
    int activation_mask = 0;
    int size = 0;
    std::map<std::string, std::atomic<std::uint64_t>*> arrivals;  // of all ranks, by function
    std::map<std::string, std::uint64_t> calls;
} own;

std::uint64_t clock_ns() {
    return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
}

void report_call(const char* function, std::uint64_t sequence, std::size_t count) {
    if (own.activation_mask == 0) return;
    nccl::event_description event{};
    event.type = nccl::group_event;
    void* group = nullptr;
    own.plugin->start_event(own.context, &group, &event);
    if (group == nullptr) return;
    event.type = nccl::collective_event;
    event.collective = {sequence, function, nullptr, nullptr, count, 0, "ncclFloat32"};
    void* call = nullptr;
    own.plugin->start_event(own.context, &call, &event);
    if (call != nullptr) own.plugin->stop_event(call);
    own.plugin->stop_event(group);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void join_ranks(int rank, int size) {
    const int file = open("meeting", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, 4096) != 0) std::abort();
    auto* shared = static_cast<std::atomic<std::uint64_t>*>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    own.arrivals = {{"AllReduce", shared}, {"Broadcast", shared + 1}};
    own.size = size;
    const char* name = std::getenv("NCCL_PROFILER_PLUGIN");
    void* library = name != nullptr ? dlopen(name, RTLD_NOW | RTLD_LOCAL) : nullptr;
    if (library == nullptr) return;
    own.plugin = static_cast<nccl::profiler*>(dlsym(library, "ncclProfiler_v4"));
    own.plugin->init(&own.context, &own.activation_mask, "", 0xfedc'ba98'7654'3210, 1, size, rank,
                     nullptr);
}

// Returns when the kernel has ended, which is `transfer_us` after the last rank has come.
// As with the real NCCL, the caller goes on at once.
void queue_collective(const char* function) { report_call(function, own.calls[function]++, 1); }

void run_collective(const char* function, unsigned floats, unsigned transfer_us) {
    // As NCCL's kernels do, it runs under one name whatever the call.
    kernel_record record{.kind = gpumon::cupti::kernel,
                         .device = 2,
                         .grid = {2, 1, 1},
                         .block = {512, 1, 1},
                         .name = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"};
    fake_cupti::call("cuLaunchKernel", 0, record.name, 0, [&] {
        record.correlation = fake_cupti::correlation();
        record.start = clock_ns();
    });
    const std::uint64_t number = ++own.calls[function];
    report_call(function, number - 1, floats);
    std::atomic<std::uint64_t>& arrivals = *own.arrivals.at(function);
    const bool is_last = ++arrivals == number * static_cast<std::uint64_t>(own.size);
    fake_cupti::call("cuCtxSynchronize_v2", 0, nullptr, 0, [&] {
        while (arrivals < number * static_cast<std::uint64_t>(own.size))
            std::this_thread::sleep_for(std::chrono::microseconds{500});
        record.end = (is_last ? record.start : clock_ns()) + std::uint64_t{transfer_us} * 1000;
        std::this_thread::sleep_for(std::chrono::microseconds{transfer_us});
        fake_cupti::add_record(&record, sizeof record);
    });
}
}
#pragma GCC visibility pop
