// The library that the CUDA driver loads into each process of a job under --trace, --explain or
// --memory. It takes CUPTI's callbacks, and has a thread that empties CUPTI's buffers and serves
// the windows.
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "inject/settings.hpp"
#include "inject/trace/call_sites.hpp"
#include "inject/trace/memory_watch.hpp"
#include "inject/trace/window_tracer.hpp"

namespace gpumon::trace {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t flush_period_ns = 100'000'000;
// The monitor orders a window at least 150 ms ahead.
constexpr auto order_check_period = 100ms;

// Buffered records are easily lost: Python's workers end with _exit, and a fault erases the times
// of all that is buffered. So under --trace, a synchronise that follows only a few launches also
// flushes, for as long as such flushes have cost less than 10 ms plus a thousandth of the process's
// time.
constexpr std::uint64_t few_launches = 100;
constexpr std::uint64_t free_flush_ns = 10'000'000;
constexpr std::uint64_t flush_share = 1000;

struct tracer {
    outbox& out;
    bool only_windows;
    cupti_session cupti;
    window_tracer windows{cupti, out, only_windows};
    bool follows_memory = false;
    pid_t pid = getpid();
    std::uint64_t started_ns = now_ns();
    std::uint64_t flushed_ns = 0;  // when our thread last did
    std::atomic<std::uint64_t> flushing_ns = 0;
    std::atomic<std::uint64_t> launches_at_sync = 0;
};

// The tracer is never destroyed, because CUPTI calls back until the process ends. This pointer is
// null in a forked child.
tracer* self = nullptr;

// The pid is checked too, because `_Fork` and `clone` run no fork handlers, and a child lacks the
// shared memory.
bool is_traced_process() { return self != nullptr && self->pid == getpid(); }

bool is_exiting() { return self->windows.is_stopped(); }

void flush(std::uint32_t how, std::chrono::milliseconds timeout) {
    if (const auto lock = self->cupti.lock_within(timeout)) self->cupti.flush(how);
}

// We never refuse a buffer, because that can crash CUPTI before 12.9. Memory stays bounded, since
// CUPTI holds only the buffers whose work is still queued.
void give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
    const auto lent = self != nullptr ? self->cupti.lend_buffer() : buffer_pool::allocate_small();
    *buffer = lent.data();
    *size = lent.size();
    *max_records = 0;
}

void take_buffer(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                 std::size_t used) {
    if (is_traced_process()) self->cupti.take_buffer(context, stream, {buffer, size}, used);
}

void before_job_subscribes() {
    if (!is_traced_process()) return;
    self->out.shared().has_own_profiler = true;
    self->windows.make_way();
}

void flush_after_synchronise() {
    // The job's own exit handlers can run after ours, and launch more work.
    if (is_exiting()) return flush(0, 0ms);
    if (self->only_windows) return;
    const std::uint64_t launches = self->out.shared().launches;
    if (launches - self->launches_at_sync.exchange(launches) > few_launches) return;
    const std::uint64_t began = now_ns();
    if (self->flushing_ns > free_flush_ns + (began - self->started_ns) / flush_share) return;
    flush(0, 0ms);
    self->flushing_ns += now_ns() - began;
}

void on_call(void* /*unused*/, cupti::domain domain, std::uint32_t id, const void* data) {
    if (self == nullptr) return;
    if (domain == cupti::resource && id == cupti::module_loaded) return watch_code_loading();
    if (domain == cupti::resource) {
        if (!self->out.shared().is_set_up) self->cupti.count_paging();
        self->out.shared().is_set_up = true;
        return;
    }
    const auto& call = *static_cast<const cupti::call_data*>(data);
    const call_traits& traits = self->cupti.traits_of(id);
    watch_memory_call(traits.for_memory, call);
    // Between windows, only --memory needs the callbacks.
    if (self->follows_memory && self->out.shared().watched_from == not_watching) return;
    if (call.is_exit == 0) self->windows.enter(traits, call);
    if (!self->windows.is_in_call()) return;
    const call_outcome outcome = traits.kind == call_kind::ignored
                                     ? call_outcome::none
                                     : watch_call(traits.kind, call, self->out);
    if (call.is_exit != 0) self->windows.leave(traits, call);
    if (outcome == call_outcome::fatal) flush(cupti::forced_flush, 500ms);
    if (outcome == call_outcome::synchronised) flush_after_synchronise();
}

// A forced flush loses the times of the work that is still running, so our thread forces a flush
// only when the monitor asks.
void flush_if_due() {
    if (now_ns() - self->flushed_ns < flush_period_ns) return;
    self->flushed_ns = now_ns();
    tend_memory_watch();
    memory& shared = self->out.shared();
    const std::uint32_t wanted = shared.flushes_wanted;
    const auto lock = self->cupti.lock();
    if (is_exiting()) return;
    self->cupti.flush(wanted != shared.flushes_done ? cupti::forced_flush : 0);
    shared.flushes_done = wanted;
}

// The lock also keeps the driver from being torn down while our thread is in CUPTI.
void at_exit() {
    if (!is_traced_process()) return;
    self->windows.stop();
    flush(cupti::forced_flush, 1s);
}

// Exit handlers run in reverse order. Ours must run before those of CUDA's runtime and of CUPTI,
// which each registers when it is first used. So it is registered again in the first window.
void serve_window(window_slot& window) {
    self->windows.end_first_tracing();
    self->windows.observe(window, [] {
        if (self->only_windows && self->out.shared().windows_opened > 0) {
            [[maybe_unused]] static const int once = std::atexit(at_exit);
        }
        flush_if_due();
    });
}

void* serve(void* /*unused*/) {
    memory& shared = self->out.shared();
    try {
        while (!is_exiting()) {
            if (window_slot* window = self->windows.next_window()) {
                serve_window(*window);
            } else {
                std::this_thread::sleep_for(order_check_period);
                if (shared.launches > 0) self->windows.end_first_tracing();
                flush_if_due();
            }
        }
    } catch (const std::exception& error) {
        put_text(shared.reason_for_leaving, error.what());
        shared.has_left_windows = true;
    }
    return nullptr;
}

// Our thread must not receive the job's signals.
void start_serving() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, serve, nullptr) == 0) pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void start() {
    self->out.shared().watched_from = not_watching;
    const char* setting = std::getenv(memory_variable);
    const std::string_view for_memory = setting != nullptr ? setting : "";
    self->follows_memory = for_memory == "1" || for_memory == "only";
    const auto lock = self->cupti.lock();
    if (self->follows_memory) {
        start_memory_watch(self->out);
        self->cupti.keep_memory_calls();
    }
    self->cupti.load();
    self->cupti.subscribe();
    for_memory == "only" ? self->cupti.unsubscribe() : self->cupti.start_tracing();
    if (self->only_windows) {
        self->out.shared().is_set_up = true;
    } else {
        self->cupti.follow_driver_start();
    }
    std::atexit(at_exit);
    start_serving();
}

}  // namespace
}  // namespace gpumon::trace

// This always reports success, so that the job runs whether or not it can be traced.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
    using namespace gpumon::trace;
    static std::atomic_flag has_run;
    const char* folder = std::getenv(gpumon::trace_folder_variable);
    const char* candidates = std::getenv(gpumon::cupti_candidates_variable);
    const char* only_windows = std::getenv(gpumon::only_windows_variable);
    outbox* out = folder == nullptr || candidates == nullptr || has_run.test_and_set()
                      ? nullptr
                      : outbox::open(folder);
    if (out == nullptr) return 1;
    prepare_call_sites();
    try {
        self = new tracer{
            *out,
            only_windows != nullptr && *only_windows == '1',
            {*out, candidates, {on_call, give_buffer, take_buffer, before_job_subscribes}}};
        // A forked child clears `self`, so this second pointer keeps the job's leak checker from
        // reporting the tracer there.
        [[gnu::used]] static tracer* const volatile reachable = self;
        pthread_atfork(nullptr, nullptr, [] { self = nullptr; });
        start();
    } catch (const std::exception& error) {
        put_text(out->shared().problem, error.what());
        out->shared().is_set_up = true;
    }
    return 1;
}
