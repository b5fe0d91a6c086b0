#include "inject/trace/cupti_session.hpp"

#include <utility>

#include "inject/trace/cupti_loader.hpp"
#include "inject/trace/redirect_calls.hpp"
#include "inject/trace/translate.hpp"

namespace gpumon::trace {
namespace {

constexpr std::array traced_kinds = {cupti::kernel, cupti::copy, cupti::peer_copy, cupti::fill};

}  // namespace

void cupti_session::check(int result, const char* doing) const {
    if (result == 0) return;
    if (result == cupti::other_subscriber)
        throw std::runtime_error(
            "another profiler has CUPTI in it; run with one of them at a time");
    const char* text = "an unknown error";
    api_.result_text(result, &text);
    throw std::runtime_error(std::string("CUPTI cannot ") + doing + " (" + text +
                             "); name one that suits this GPU and driver in GPU_MONITOR_CUPTI");
}

void cupti_session::load() {
    api_ = load_cupti(candidates_.c_str());
    memory& shared = out_.shared();
    check(api_.get_version(&shared.cupti_version), "tell its version");
    if (shared.cupti_version < cupti::oldest_version)
        throw std::runtime_error(
            "its CUPTI is older than CUDA 11.8's; name a newer one in GPU_MONITOR_CUPTI");
    for (std::uint32_t id = 1; id < max_callback_ids; ++id) {
        const char* name = nullptr;
        if (api_.callback_name(cupti::driver_api, id, &name) == 0 && name != nullptr)
            calls_[id] = traits_of_call(name);
    }
}

void cupti_session::watch_for_profilers() const {
    static const cupti_session& only = *this;
    const auto redirect = [](const char* name, auto original, decltype(original) replacement) {
        if (original == nullptr) return;
        redirect_cupti_calls(name, reinterpret_cast<void*>(original),
                             reinterpret_cast<void*>(replacement));
    };
    redirect("cuptiSubscribe", api_.subscribe, [](auto... arguments) {
        only.callbacks_.before_job_subscribes();
        return only.api_.subscribe(arguments...);
    });
    redirect("cuptiSubscribe_v2", api_.subscribe_v2, [](auto... arguments) {
        only.callbacks_.before_job_subscribes();
        return only.api_.subscribe_v2(arguments...);
    });
}

// A profiler that comes after us expects CUPTI's own clock, which is the wall clock.
void cupti_session::release_clock() const {
    api_.set_clock([] {
        const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
        return static_cast<std::uint64_t>(now.count());
    });
}

void cupti_session::choose_callbacks() const {
    if (keeps_memory_calls_)
        api_.enable_callback(1, subscriber_, cupti::resource, cupti::module_loaded);
    for (std::uint32_t id = 1; id < max_callback_ids; ++id) {
        const bool is_kept = keeps_memory_calls_ && calls_[id].for_memory != memory_call::none;
        if (is_kept || calls_[id].is_wanted())
            api_.enable_callback(is_kept || is_subscribed_ ? 1 : 0, subscriber_, cupti::driver_api,
                                 id);
    }
}

void cupti_session::subscribe() {
    watch_for_profilers();
    if (!has_place_) check(api_.subscribe(&subscriber_, callbacks_.on_call, nullptr), "start");
    is_subscribed_ = has_place_ = true;
    check(api_.set_clock(now_ns), "use our clock");
    check(api_.set_buffers(callbacks_.give_buffer, callbacks_.take_buffer), "take buffers");
    forget_captures();
    out_.shared().watched_from = out_.shared().launches.load();
    choose_callbacks();
}

void cupti_session::unsubscribe() {
    out_.shared().watched_from = not_watching;
    is_subscribed_ = false;
    if (!has_place_) return;
    if (keeps_memory_calls_ && !out_.shared().has_own_profiler) {
        // If a callback is turned off while a thread is in that call, CUPTI 13.0 gives all the
        // thread's later calls the same correlation id.
        if (!has_traced_) choose_callbacks();
        return;
    }
    has_place_ = false;
    release_clock();
    api_.unsubscribe(subscriber_);
}

void cupti_session::start_tracing() {
    has_traced_ = true;
    for (const auto kind : traced_kinds) check(api_.enable(kind), "trace");
}

void cupti_session::stop_tracing() {
    for (const auto kind : traced_kinds) api_.disable(kind);
}

void cupti_session::follow_driver_start() {
    check(api_.enable_callback(1, subscriber_, cupti::resource, cupti::init_finished),
          "follow the driver");
}

void cupti_session::flush(std::uint32_t how) {
    if (is_subscribed_) api_.flush(how);
}

bool cupti_session::drain() {
    flush(0);
    return !buffers_.is_any_record_out();
}

void cupti_session::count_paging() {
    std::vector<cupti::paging_config> wanted;
    for (const auto what : {cupti::moved_to_device, cupti::moved_to_host, cupti::cpu_fault,
                            cupti::gpu_fault, cupti::thrashing, cupti::moved_to_peer}) {
        wanted.push_back({.what = what});
    }
    int result = api_.configure_paging(wanted.data(), static_cast<std::uint32_t>(wanted.size()));
    if (result == 0) result = api_.enable(cupti::paging);
    const char* text = "an unknown error";
    if (result != 0) {
        api_.result_text(result, &text);
        put_text(out_.shared().paging_refusal, text);
    }
}

void cupti_session::take_buffer(void* context, std::uint32_t stream, std::span<std::uint8_t> buffer,
                                std::size_t used) {
    {
        const std::lock_guard lock(sending_mutex_);
        for (const cupti::activity_kind* next = nullptr;
             used > 0 && api_.next_record(buffer.data(), used, &next) == 0;) {
            translate(*next, out_);
        }
    }
    std::size_t dropped = 0;
    if (api_.dropped_records(context, stream, &dropped) == 0) out_.shared().dropped += dropped;
    buffers_.take_back(buffer);
}

}  // namespace gpumon::trace
