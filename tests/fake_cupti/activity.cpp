// A stand-in for the tracing half of libcupti, and for the driver calls that feed it. Its records
// are laid out by our own declarations, which tests/collect/providers/cupti_abi_check.cpp holds to
// NVIDIA's.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fake_cupti/driver.hpp"

namespace {

using namespace gpumon::cupti;

constexpr std::size_t record_bytes = 216;
constexpr std::array call_names = {"",
                                   "cuLaunchKernel",
                                   "cuCtxSynchronize_v2",
                                   "cuStreamSynchronize",
                                   "cuMemAlloc_v2",
                                   "cuPointerGetAttribute",
                                   "cuStreamBeginCapture_v2",
                                   "cuStreamEndCapture",
                                   "cuGraphLaunch",
                                   "cuMemcpyAsync",
                                   "cuMemcpyDtoH_v2",
                                   "cuMemcpyPeerAsync",
                                   "cuMemsetD8Async",
                                   "cuGraphInstantiateWithFlags",
                                   "cuGraphInstantiateWithParams",
                                   "cuEventSynchronize",
                                   "cuMemFree_v2",
                                   "cuModuleLoadData",
                                   "cuLaunchHostFunc",
                                   "cuMemCreate",
                                   "cuMemMap",
                                   "cuMemRelease",
                                   "cuMemUnmap"};

struct held_buffer {
    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    std::size_t used = 0;
};

struct state {
    std::recursive_mutex mutex;
    std::atomic<callback> subscriber = nullptr;
    std::array<std::atomic<bool>, call_names.size()> is_watched{};
    std::set<activity_kind> traced;
    buffer_wanted want = nullptr;
    buffer_filled give = nullptr;
    std::vector<held_buffer> buffers;
    std::atomic<std::uint32_t> calls = 0;
    std::atomic<bool> has_faulted = false;

    std::atomic<bool> is_correlation_stuck = false;

    std::atomic<std::uint64_t> kernels = 0;
    std::atomic<int> open_captures = 0;
    std::atomic<int> subscriptions_ended = 0;
};

thread_local std::uint32_t current_correlation = 0;

state& self() {
    static state* const only = new state;
    return *only;
}

std::uint64_t monotonic_ns() {
    return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
}

// Calls `visit` with each record's two times, which every kind has in the same place.
void for_each_times(auto visit) {
    for (const held_buffer& buffer : self().buffers) {
        for (std::size_t at = 0; at < buffer.used; at += record_bytes) {
            std::uint8_t* start = buffer.bytes + at + offsetof(kernel_record, start);
            visit(std::span(reinterpret_cast<std::uint64_t*>(start), 2));
        }
    }
}

void end_subscription() {
    self().subscriber = nullptr;
    for (auto& each : self().is_watched) each = false;
    ++self().subscriptions_ended;
}

}  // namespace

#pragma GCC visibility push(default)

void fake_cupti::finish_init() {
    if (const callback tell = self().subscriber) tell(nullptr, resource, init_finished, nullptr);
}

void fake_cupti::call(const std::string& name, std::uintptr_t argument, const char* symbol,
                      int result, const std::function<void()>& body) {
    const auto id = static_cast<std::uint32_t>(
        std::find(call_names.begin(), call_names.end(), name) - call_names.begin());
    std::array<std::uintptr_t, 6> arguments{};
    if (name.starts_with("cuGraphInstantiate")) {
        arguments.at(instantiate_flags_offset / 8) =
            name.ends_with("Flags") ? argument : reinterpret_cast<std::uintptr_t>(&argument);
    } else {
        arguments.at(id == 1 ? launch_stream_offset / 8 : 0) = argument;
    }
    std::uint64_t carried = 0;
    current_correlation = self().is_correlation_stuck ? self().calls.load() : ++self().calls;
    call_data data{0, call_names.at(id), arguments.data(),   &result, symbol, nullptr,
                   1, &carried,          current_correlation};
    const auto tell_subscriber = [&] {
        const callback tell = self().subscriber;
        if (tell != nullptr && self().is_watched.at(id)) tell(nullptr, driver_api, id, &data);
    };
    tell_subscriber();
    body();
    if (result == 700) self().has_faulted = true;
    if (result == 0 && name.starts_with("cuStreamBeginCapture")) ++self().open_captures;
    if (name == "cuStreamEndCapture") --self().open_captures;
    data.is_exit = 1;
    tell_subscriber();
}

void fake_cupti::call_with(const std::string& name, const void* arguments,
                           const std::function<int()>& body) {
    const auto id =
        static_cast<std::uint32_t>(std::ranges::find(call_names, name) - call_names.begin());
    int result = 0;
    std::uint64_t carried = 0;
    call_data data{0, call_names.at(id), arguments,     &result, nullptr, nullptr,
                   1, &carried,          ++self().calls};
    for (; data.is_exit < 2; ++data.is_exit) {
        if (data.is_exit == 1) result = body();
        const callback tell = self().subscriber;
        if (tell != nullptr && self().is_watched.at(id)) tell(nullptr, driver_api, id, &data);
    }
}

bool fake_cupti::is_tracing() {
    const std::lock_guard lock(self().mutex);
    return self().traced.contains(fill);
}

bool fake_cupti::is_capturing() { return self().open_captures > 0; }

bool fake_cupti::is_in_window() { return self().subscriptions_ended > 0 && is_tracing(); }
int fake_cupti::windows_ended() { return std::max(self().subscriptions_ended - 1, 0); }

std::uint32_t fake_cupti::correlation() { return current_correlation; }

void fake_cupti::skip_correlations(std::uint32_t count) { self().calls += count; }

void fake_cupti::add_record(const void* record, std::size_t size) {
    const std::lock_guard lock(self().mutex);
    const activity_kind kind = *static_cast<const activity_kind*>(record);
    kernel_record numbered{};
    if (kind == kernel) {
        numbered = *static_cast<const kernel_record*>(record);
        numbered.grid_id = numbered.graph_node != 0 ? numbered.graph_node : ++self().kernels;
        record = &numbered;
    }
    if (!self().traced.contains(kind)) return;
    auto& buffers = self().buffers;
    if (buffers.empty() || buffers.back().used + record_bytes > buffers.back().size) {
        held_buffer& fresh = buffers.emplace_back();
        self().want(&fresh.bytes, &fresh.size, &fresh.used);
    }
    std::uint8_t* place = buffers.back().bytes + buffers.back().used;
    buffers.back().used += record_bytes;
    std::memset(place, 0, record_bytes);
    std::memcpy(place, record, size);
}

extern "C" {

int cuptiGetVersion(std::uint32_t* version) {
    *version = fake_cupti::setting("FAKE_CUPTI_VERSION", 130001);
    return 0;
}

int cuptiGetResultString(int result, const char** text) {
    *text = result == 28 ? "CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED" : "CUPTI_ERROR_UNKNOWN";
    return 0;
}

int cuptiSubscribe(void** /*handle*/, callback function, void* /*data*/) {
    if (const auto refusal = fake_cupti::setting("FAKE_CUPTI_SUBSCRIBE", 0))
        return static_cast<int>(refusal);
    callback none = nullptr;
    return self().subscriber.compare_exchange_strong(none, function) ? 0 : other_subscriber;
}

int cuptiUnsubscribe(void* /*handle*/) {
    end_subscription();
    return 0;
}

int cuptiGetCallbackName(domain /*of*/, std::uint32_t id, const char** name) {
    if (id >= call_names.size()) return 1;
    *name = call_names.at(id);
    return 0;
}

int cuptiEnableCallback(std::uint32_t on, void* /*handle*/, domain of, std::uint32_t id) {
    if (of != driver_api) return 0;
    // The real one does this only if a thread is in that call, as any may be once there is work.
    if (self().is_watched.at(id).exchange(on != 0) && on == 0 && self().kernels > 0)
        self().is_correlation_stuck = true;
    return 0;
}

int cuptiActivityRegisterTimestampCallback(std::uint64_t (* /*clock*/)()) { return 0; }

int cuptiActivityRegisterCallbacks(buffer_wanted want, buffer_filled give) {
    const std::lock_guard lock(self().mutex);
    self().want = want;
    self().give = give;
    return 0;
}

int cuptiActivityEnable(activity_kind kind) {
    const std::lock_guard lock(self().mutex);
    self().traced.insert(kind);
    return 0;
}

int cuptiActivityDisable(activity_kind kind) {
    const std::lock_guard lock(self().mutex);
    self().traced.erase(kind);
    return 0;
}

int cuptiActivityConfigureUnifiedMemoryCounter(paging_config* /*wanted*/, std::uint32_t /*count*/) {
    return static_cast<int>(fake_cupti::setting("FAKE_CUPTI_PAGING", 0));
}

int cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used,
                               const activity_kind** record) {
    const std::uint8_t* next =
        *record == nullptr ? buffer : reinterpret_cast<const std::uint8_t*>(*record) + record_bytes;
    *record = reinterpret_cast<const activity_kind*>(next);
    return next < buffer + used ? 0 : 12;
}

int cuptiActivityGetNumDroppedRecords(void* /*context*/, std::uint32_t /*stream*/,
                                      std::size_t* count) {
    *count = 0;
    return 0;
}

// This follows the real CUPTI, as measured. A plain flush gives nothing while any record is
// unfinished. A forced flush gives the unfinished records without times, and after a fault no
// record has times.
int cuptiActivityFlushAll(std::uint32_t forced) {
    const std::lock_guard lock(self().mutex);
    bool is_any_unfinished = false;
    for_each_times([&, now = monotonic_ns()](std::span<std::uint64_t> times) {
        if (!self().has_faulted && times[1] <= now) return;
        is_any_unfinished = true;
        if (forced != 0) std::ranges::fill(times, 0);
    });
    if (forced == 0 && is_any_unfinished) return 0;
    for (const held_buffer& buffer : std::exchange(self().buffers, {}))
        self().give(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    return 0;
}
}
