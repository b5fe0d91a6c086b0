// The driver's list of the processes on a card, read defensively.
#include <algorithm>
#include <cstring>

#include "collect/providers/nvml/card.hpp"

namespace gpumon::nvml {
namespace {

// One driver series wrote 32-byte records under the name that otherwise means 24. The buffer has
// room for far larger ones, and the size that was used is told from what was written.
constexpr std::size_t room_per_record = 64;
constexpr std::size_t larger_record = 32;
constexpr char untouched = '\x5A';
constexpr unsigned max_processes = 16384;
constexpr unsigned largest_pid = 1U << 22U;

void merge(std::vector<gpu_process>& processes, const gpu_process& next) {
    const auto same = std::find_if(processes.begin(), processes.end(),
                                   [&](const gpu_process& known) { return known.pid == next.pid; });
    if (same == processes.end()) {
        processes.push_back(next);
    } else {  // each list gives the process's whole memory
        same->used_bytes = std::max(same->used_bytes, next.used_bytes);
        same->draws = same->draws || next.draws;
    }
}

status read_list(const card& gpu, const library::process_list& call, std::size_t record_bytes,
                 bool draws, std::vector<gpu_process>& processes) {
    std::string buffer;
    unsigned count = 8;
    status code = insufficient_size;
    for (int attempt = 0; attempt < 3 && code == insufficient_size; ++attempt) {
        count = std::min(count, max_processes) * 2;  // more may start before the next call
        buffer.assign(count * room_per_record, untouched);
        code = call(gpu.handle, &count, buffer.data());
    }
    if (code != success) return code;
    if (count > buffer.size() / room_per_record) return insufficient_size;

    const std::size_t written = buffer.find_last_not_of(untouched) + 1;
    if (written > count * record_bytes) record_bytes = larger_record;
    for (std::size_t i = 0; i < count; ++i) {
        process_v1 record{};  // every layout starts with this one
        std::memcpy(&record, &buffer[i * record_bytes], sizeof record);
        const bool sized = record.used_bytes != value_not_available;
        merge(processes, {static_cast<pid_t>(record.pid <= largest_pid ? record.pid : 0),
                          sized ? std::optional<double>(record.used_bytes) : std::nullopt, draws});
    }
    return success;
}

// Compute and graphics processes, each once.
status list_processes(const card& gpu, std::vector<gpu_process>& processes) {
    const library& api = *gpu.api;
    const status code =
        api.compute_processes
            ? read_list(gpu, api.compute_processes, sizeof(process_v2), false, processes)
            : read_list(gpu, api.old_compute_processes, sizeof(process_v1), false, processes);
    if (code == success)
        read_list(gpu, api.graphics_processes, sizeof(process_v2), true, processes);
    return code;
}

}  // namespace

// An MPS server stands for its clients, and is replaced by them.
process_lister lister_for(const card& gpu) {
    return [gpu](std::vector<gpu_process>& processes) -> std::optional<failure> {
        if (const status code = list_processes(gpu, processes); code != success)
            return failure_of(code);
        const auto servers = std::erase_if(processes, [](const gpu_process& process) {
            const auto stat = procfs{}.stat(process.pid);
            return stat && stat->name.starts_with("nvidia-cuda-mps");
        });
        if (servers > 0)
            read_list(gpu, gpu.api->mps_processes, sizeof(process_v2), false, processes);
        return std::nullopt;
    };
}

}  // namespace gpumon::nvml
