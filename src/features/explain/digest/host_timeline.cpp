#include "features/explain/digest/host_timeline.hpp"

#include <algorithm>
#include <set>

namespace gpumon {
namespace {

constexpr std::chrono::microseconds longest_queueing{50};

// The sample nearest to `t` in which the thread was blocked, if there is one soon before or after.
// Otherwise the last one before.
int frame_around(const std::vector<window_sample>& samples, nanos t) {
    constexpr std::ptrdiff_t reach = 3;
    const auto after = std::ranges::lower_bound(samples, t, {}, &window_sample::t);
    for (std::ptrdiff_t i = 0; i < reach; ++i) {
        if (after - samples.begin() > i && after[-1 - i].state == thread_state::waiting)
            return after[-1 - i].frame;
        if (samples.end() - after > i && after[i].state == thread_state::waiting)
            return after[i].frame;
    }
    return after == samples.begin() ? no_frame : after[-1].frame;
}

}  // namespace

host_timeline::host_timeline(const observed_window& window, int pid,
                             std::span<const gpu_op_event> ops)
    : feeder_(pid) {
    std::set<int> launchers;
    for (const gpu_op_event& op : ops) {
        if (op.pid == pid) launchers.insert(op.thread);
    }
    for (const host_call& call : window.calls) {
        if (call.pid != pid || (call.thread != pid && !launchers.contains(call.thread))) continue;
        calls_.push_back(call);
    }
    for (const window_sample& sample : window.samples) {
        if (sample.pid == pid) samples_[sample.thread].push_back(sample);
    }
    for (auto& [thread, samples] : samples_) std::ranges::sort(samples, {}, &window_sample::t);
    find_feeder(pid);
    std::ranges::stable_sort(calls_, {}, &host_call::begin);
    for (std::size_t i = 0; i < calls_.size(); ++i) {
        host_call& call = calls_[i];
        const int behind = thread_behind(call.thread);
        if (call.frame == no_frame || (behind != call.thread && call.queues_kernels()))
            call.frame = frame_around(samples_[behind], call.begin);
        // The calls within one call of the runtime share an id, and the launch is what counts.
        const auto [known, is_new] = by_correlation_.try_emplace(call.correlation, i);
        if (!is_new && calls_[known->second].kind > call.kind) known->second = i;
        call.has_waited = call.kind == host_call::type::synchronise;
    }
    // A copy blocks if it is not asynchronous, or if the host's memory is pageable. A tiny
    // asynchronous one can end before its call does too, but then the call that waits comes next.
    for (const gpu_op_event& op : ops) {
        const auto found = by_correlation_.find(op.correlation);
        if (op.pid != pid || op.correlation == 0 || found == by_correlation_.end()) continue;
        const std::size_t i = found->second;
        const bool is_wait_next = i + 1 < calls_.size() &&
                                  calls_[i + 1].kind == host_call::type::synchronise &&
                                  calls_[i + 1].frame == calls_[i].frame;
        if (calls_[i].kind == host_call::type::copy && op.end() <= calls_[i].end)
            calls_[i].has_waited =
                !is_wait_next || calls_[i].end - calls_[i].begin > longest_queueing;
    }
}

// A thread that Python started has frames at every call. So a thread with a call that lacks them,
// such as PyTorch's autograd thread, works for the feeder and is not the feeder itself.
void host_timeline::find_feeder(int main_thread) {
    std::set<int> helpers;
    for (const host_call& call : calls_) {
        if (call.frame != no_frame) {
            ++has_frames_[call.thread];
        } else if (call.thread != main_thread) {
            helpers.insert(call.thread);
        }
    }
    const auto is_helper = [&](const auto& each) { return helpers.contains(each.first); };
    if (!std::ranges::all_of(has_frames_, is_helper)) std::erase_if(has_frames_, is_helper);
    const auto most =
        std::ranges::max_element(has_frames_, {}, [](const auto& each) { return each.second; });
    if (most != has_frames_.end()) feeder_ = most->first;
}

const host_call* host_timeline::launch_of(const gpu_op_event& op) const {
    const auto found = by_correlation_.find(op.correlation);
    return op.correlation == 0 || found == by_correlation_.end() ? nullptr : &calls_[found->second];
}

std::span<const window_sample> host_timeline::samples_for(int thread, nanos begin,
                                                          nanos end) const {
    const auto samples_of = [&](int sampled) -> std::span<const window_sample> {
        const auto found = samples_.find(sampled);
        if (found == samples_.end()) return {};
        const auto from = [&](nanos t) {
            return std::ranges::lower_bound(found->second, t, {}, &window_sample::t);
        };
        return {from(begin), from(end)};
    };
    const auto own = samples_of(thread);
    const bool has_frame =
        std::ranges::any_of(own, [](const window_sample& each) { return each.frame != no_frame; });
    return has_frame ? own : samples_of(thread_behind(thread));
}

}  // namespace gpumon
