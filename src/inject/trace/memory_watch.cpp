#include "inject/trace/memory_watch.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "inject/trace/allocation_log.hpp"
#include "inject/trace/call_watch.hpp"
#include "inject/trace/calling_allocator.hpp"
#include "inject/trace/python_pools.hpp"
#include "inject/trace/pytorch_pool.hpp"

namespace gpumon::trace {
namespace {

// Asking the driver what is in use takes about as long as an allocation. So after the first 20 ms,
// it gets a 200th of the process's time.
constexpr std::uint64_t free_reading_ns = 20'000'000;
constexpr std::uint64_t reading_share = 200;

template <typename Arguments>
const Arguments& arguments_of(const cupti::call_data& call) {
    return *static_cast<const Arguments*>(call.arguments);
}

template <typename... Arguments>
auto driver_function(const char* name) {
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<int (*)(Arguments...)>(driver == nullptr ? nullptr
                                                                     : dlsym(driver, name));
}

class memory_watch {
public:
    explicit memory_watch(memory& shared) : shared_(shared), log_(shared.allocations) {}

    void on_entry(memory_call kind, const cupti::call_data& call);
    void on_exit(memory_call kind, const cupti::call_data& call);
    void on_pool_event(allocation_event event);
    allocation_log& log() { return log_; }
    bool is_own_process() const { return pid_ == getpid(); }

private:
    std::optional<std::uint16_t> current_device();
    void read_card(allocation_kind kind, std::uint16_t device);
    void read_context_once();
    void finish_allocation(allocation_event event, const cupti::call_data& call, bool is_in_stream);
    void finish_creation(const cupti::call_data& call);
    void report_failure(const allocation_event& event);

    memory& shared_;
    allocation_log log_;
    const pid_t pid_ = getpid();
    const std::uint64_t started_ns_ = now_ns();
    std::array<std::atomic_flag, max_devices> has_read_context_{};
    std::atomic<std::uint64_t> reading_ns_ = 0;
    std::atomic<int> open_captures_ = 0;
};

memory_watch* the_watch = nullptr;

std::optional<std::uint16_t> memory_watch::current_device() {
    static const auto get_device = driver_function<int*>("cuCtxGetDevice");
    publish_devices(shared_);
    int device = -1;
    if (get_device == nullptr || get_device(&device) != 0 || device < 0 ||
        device >= static_cast<int>(max_devices))
        return std::nullopt;
    return static_cast<std::uint16_t>(device);
}

// We make no call that is not needed while a graph is being captured, since many would spoil it.
void memory_watch::read_card(allocation_kind kind, std::uint16_t device) {
    static const auto get_memory = driver_function<std::size_t*, std::size_t*>("cuMemGetInfo_v2");
    if (open_captures_ > 0 || current_device() != device || get_memory == nullptr) return;
    std::size_t free = 0;
    std::size_t total = 0;
    const std::uint64_t began = now_ns();
    if (get_memory(&free, &total) == 0)
        log_.send({.kind = kind, .device = device, .bytes = total - free, .reserved = total});
    reading_ns_ += now_ns() - began;
}

void memory_watch::read_context_once() {
    const auto device = current_device();
    if (device && !has_read_context_[*device].test_and_set())
        read_card(allocation_kind::read_context, *device);
}

void memory_watch::report_failure(const allocation_event& event) {
    // Without CUPTI, captures are not seen.
    if (shared_.problem[0] == '\0' && !shared_.has_own_profiler)
        read_card(allocation_kind::read_card, event.device);
    log_.send(event);
    log_.wait_for_names();
}

// Memory that is given back is reported on entry, since another thread may get it before the exit.
void memory_watch::on_entry(memory_call kind, const cupti::call_data& call) {
    switch (kind) {
        case memory_call::allocate:
        case memory_call::allocate_pitched:
        case memory_call::allocate_in_stream:
        case memory_call::create: return read_context_once();
        case memory_call::free:
            return log_.send(
                {.kind = allocation_kind::free, .address = arguments_of<std::uint64_t>(call)});
        case memory_call::release:
            return log_.send(
                {.kind = allocation_kind::release, .handle = arguments_of<std::uint64_t>(call)});
        case memory_call::unmap:
            return log_.send({.kind = allocation_kind::unmap,
                              .address = arguments_of<map_arguments>(call).address,
                              .bytes = arguments_of<map_arguments>(call).bytes});
        case memory_call::destroy_context:
            return log_.send({.kind = allocation_kind::destroy_context,
                              .handle = arguments_of<std::uint64_t>(call)});
        case memory_call::reset_device:
            return log_.send({.kind = allocation_kind::reset_device,
                              .device = static_cast<std::uint16_t>(arguments_of<int>(call))});
        case memory_call::begin_capture: ++open_captures_; return;
        default: return;
    }
}

void memory_watch::finish_allocation(allocation_event event, const cupti::call_data& call,
                                     bool is_in_stream) {
    event.who = calling_allocator();
    // A framework that allocates in streams leaves the pooling to the driver.
    if (is_in_stream && keeps_pool(event.who)) event.who = allocator::program;
    const bool are_tensors_followed = event.who == allocator::pytorch && follow_pytorch_pool();
    if (!are_tensors_followed) event.site = log_.calling_site();
    start_reading_pool(event.who);
    if (*call.result != 0) {
        event.kind = allocation_kind::fail;
        // PyTorch empties its cache and tries again, and tells us if that fails too.
        if (!are_tensors_followed) report_failure(event);
        return;
    }
    log_.send(event);
    if (reading_ns_ < free_reading_ns + (now_ns() - started_ns_) / reading_share)
        read_card(allocation_kind::read_card, event.device);
}

void memory_watch::finish_creation(const cupti::call_data& call) {
    const auto& asked = arguments_of<create_arguments>(call);
    if (asked.properties->location != location_on_device) return;
    finish_allocation({.kind = allocation_kind::create,
                       .device = static_cast<std::uint16_t>(asked.properties->device),
                       .handle = *call.result == 0 ? *asked.handle : 0,
                       .bytes = asked.bytes},
                      call, false);
}

void memory_watch::on_exit(memory_call kind, const cupti::call_data& call) {
    const bool has_succeeded = *call.result == 0;
    const bool ends_capture =
        kind == memory_call::end_capture || (kind == memory_call::begin_capture && !has_succeeded);
    if (ends_capture && open_captures_ > 0) --open_captures_;
    if (!has_succeeded && *call.result != out_of_memory) return;
    if (kind == memory_call::create) return finish_creation(call);
    if (kind == memory_call::retain && has_succeeded) {
        return log_.send(
            {.kind = allocation_kind::retain, .handle = *arguments_of<const std::uint64_t*>(call)});
    }
    if (kind == memory_call::map && has_succeeded) {
        return log_.send({.kind = allocation_kind::map,
                          .address = arguments_of<map_arguments>(call).address,
                          .handle = arguments_of<map_arguments>(call).handle});
    }
    // An allocation that is captured in a graph takes no memory until the graph runs.
    const bool is_in_stream = kind == memory_call::allocate_in_stream && open_captures_ == 0;
    if (kind != memory_call::allocate && kind != memory_call::allocate_pitched && !is_in_stream)
        return;
    const auto device = current_device();
    if (!device) return;
    const auto& asked = arguments_of<allocate_arguments>(call);
    std::size_t bytes = asked.bytes;
    if (kind == memory_call::allocate_pitched) {
        const auto& rows = arguments_of<pitched_arguments>(call);
        bytes = rows.height * (has_succeeded && rows.pitch != nullptr ? *rows.pitch : rows.width);
    }
    if (bytes == 0 || asked.address == nullptr) return;
    finish_allocation({.kind = allocation_kind::allocate,
                       .device = *device,
                       .address = has_succeeded ? *asked.address : 0,
                       .handle = reinterpret_cast<std::uintptr_t>(call.context),
                       .bytes = bytes},
                      call, is_in_stream);
}

void memory_watch::on_pool_event(allocation_event event) {
    publish_devices(shared_);
    const bool has_failed = event.kind == allocation_kind::fail_tensor;
    if (has_failed || event.kind == allocation_kind::allocate_tensor)
        event.site = log_.calling_site();
    has_failed ? report_failure(event) : log_.send(event);
}

void take_pool_event(allocation_event event) {
    if (the_watch != nullptr) the_watch->on_pool_event(event);
}

}  // namespace

void start_memory_watch(outbox& out) {
    // The watch is never destroyed, because the job frees memory until it ends. A forked child
    // clears `the_watch`, so this second pointer keeps a leak checker from reporting it there.
    [[gnu::used]] static memory_watch* const volatile reachable = new memory_watch(out.shared());
    the_watch = reachable;
    pthread_atfork(nullptr, nullptr, [] { the_watch = nullptr; });
    set_tensor_listener(take_pool_event);
    follow_pytorch_pool();
    prepare_python_pools(take_pool_event);
    std::atexit([] {
        if (the_watch != nullptr && the_watch->is_own_process()) the_watch->log().wait_for_names();
    });
}

void watch_memory_call(memory_call kind, const cupti::call_data& call) {
    if (the_watch == nullptr || kind == memory_call::none) return;
    call.is_exit == 0 ? the_watch->on_entry(kind, call) : the_watch->on_exit(kind, call);
}

void watch_code_loading() {
    if (the_watch != nullptr) the_watch->log().send({.kind = allocation_kind::load_code});
}

void tend_memory_watch() {
    if (the_watch == nullptr) return;
    the_watch->log().send_waiting();
    request_pool_readings();
}

}  // namespace gpumon::trace
