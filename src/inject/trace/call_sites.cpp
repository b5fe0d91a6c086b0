#include "inject/trace/call_sites.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <mutex>
#include <new>

#include "inject/trace/insert_only_map.hpp"
#include "inject/trace/own_native_stack.hpp"
#include "inject/trace/own_python_stack.hpp"

extern "C" {
[[gnu::visibility("default")]] gpumon::trace::site_table gpu_monitor_call_sites;
}

namespace gpumon::trace {
namespace {

constinit own_python_stack python_stacks;
// A frame's number, by the hash of the frame and all its callers. Two of 65,536 hashes are equal in
// one process of ten billion, so the frames themselves are not compared.
constinit insert_only_map<std::uint32_t, max_site_frames> frame_numbers;
constinit std::mutex site_table_mutex;  // held to write

std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0xbf58'476d'1ce4'e5b9U;
    return hash ^ (hash >> 31U);
}

std::uint64_t hash_with(std::uint64_t callers, const raw_call& call) {
    const std::uint64_t place =
        std::uint64_t{call.stamp} << 32U | static_cast<std::uint32_t>(call.offset);
    return mixed(mixed(callers, call.address), place);
}

// A site differs from the same frame further out in a longer stack.
std::uint64_t frame_key(std::uint64_t hash, bool is_site) { return mixed(hash, is_site) | 1U; }

std::uint32_t add_site(std::span<const raw_call> stack, bool is_cut) {
    site_table& table = gpu_monitor_call_sites;
    const std::lock_guard lock(site_table_mutex);
    std::uint64_t hash = is_cut;
    std::uint32_t number = 0;
    for (std::size_t i = stack.size(); i-- > 0;) {
        hash = hash_with(hash, stack[i]);
        const std::uint64_t key = frame_key(hash, i == 0);
        if (const std::uint32_t* known = frame_numbers.find(key)) {
            number = *known;
            continue;
        }
        const auto count = static_cast<std::uint32_t>(table.header.frame_count);
        if (count == max_site_frames) return 0;
        table.frames[count] = {stack[i], number, i == 0, is_cut};
        number = count + 1;
        std::atomic_ref(table.header.frame_count).store(number, std::memory_order_release);
        frame_numbers.insert(key, number);
    }
    return number;
}

// Tells the stack reader to sample this thread.
void note_calling_thread() {
    thread_local std::uint64_t noted_ns = 0;
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const auto time_ns = static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
    if (time_ns - noted_ns < calling_thread_period_ns) return;
    const std::unique_lock lock(site_table_mutex, std::try_to_lock);
    if (!lock) return;
    noted_ns = time_ns;
    const auto id = static_cast<std::uint64_t>(syscall(SYS_gettid));
    auto& threads = gpu_monitor_call_sites.header.threads;
    auto slot = std::ranges::find(threads, id, &calling_thread::id);
    if (slot == threads.end())
        slot = std::ranges::min_element(threads, {}, &calling_thread::called_ns);
    *slot = {time_ns, id};
}

}  // namespace

void prepare_call_sites() {
    site_table_header& header = gpu_monitor_call_sites.header;
    header.is_python = python_stacks.find_interpreter();
    header.pid = getpid();
    std::atomic_ref(header.magic).store(site_table_magic, std::memory_order_release);
}

std::uint32_t current_call_site() try {
    if (gpu_monitor_call_sites.header.pid == 0) return 0;
    std::array<raw_call, max_site_depth> room;
    const std::size_t depth = gpu_monitor_call_sites.header.is_python != 0
                                  ? python_stacks.read(room)
                                  : read_own_native_stack(room);
    if (depth == 0) return 0;
    note_calling_thread();
    const bool is_cut = depth == room.size();
    std::uint64_t hash = is_cut;
    for (std::size_t i = depth; i-- > 0;) hash = hash_with(hash, room[i]);
    const std::uint32_t* known = frame_numbers.find(frame_key(hash, true));
    return known != nullptr ? *known : add_site(std::span(room).first(depth), is_cut);
} catch (const std::bad_alloc&) {
    return 0;
}

}  // namespace gpumon::trace
