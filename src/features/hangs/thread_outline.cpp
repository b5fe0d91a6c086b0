#include "features/hangs/thread_outline.hpp"

#include <algorithm>
#include <span>

#include "base/text/format.hpp"
#include "features/stacks/native/function_names.hpp"
#include "report/text_layout.hpp"

namespace gpumon {
namespace {

using place_span = std::span<const code_place>;

constexpr std::size_t max_shown_name_width = 70;

// A call that waits for a GPU or for other ranks.
bool is_telling_call(const code_place& frame) {
    if (frame.origin == code_origin::user) return false;
    const std::string_view name = frame.function;
    for (const char* api : {"cu", "cuda", "cublas", "cudnn", "cufft", "cusolver", "cusparse",
                            "nccl", "pnccl", "hip", "MPI_", "PMPI_"}) {
        if (is_in_api(name, api)) return true;
    }
    return std::ranges::any_of(std::array{"mpi_", "pmpi_", "c10d::", "gloo::", "nvshmem"},
                               [&](const char* prefix) { return name.starts_with(prefix); });
}

// The loop of a thread that serves NCCL or PyTorch's process groups, and is there in a healthy job.
bool is_service_loop(const code_place& frame) {
    return std::ranges::any_of(
        std::array{
            "ncclProxyService", "ncclProxyProgress", "c10d::ProcessGroupNCCL::Watchdog::",
            "c10d::ProcessGroupNCCL::HeartbeatMonitor::", "c10d::detail::LibUVStoreDaemon::"},
        [&](const char* prefix) { return frame.function.starts_with(prefix); });
}

// A service's thread is of interest only while it is held up in CUDA.
bool only_serves(place_span frames) {
    return std::ranges::any_of(frames, is_service_loop) &&
           std::ranges::none_of(
               frames, [](const code_place& frame) { return frame.file.starts_with("libcuda"); });
}

bool is_own_frame(const code_place& frame) { return frame.origin == code_origin::user; }

// The library frames within the user's innermost one.
place_span inner_library_frames(place_span stack) {
    return {stack.begin(), std::ranges::find_if(stack, is_own_frame)};
}

const code_place* outermost(place_span frames, bool (*matches)(const code_place&)) {
    const auto found = std::find_if(frames.rbegin(), frames.rend(), matches);
    return found != frames.rend() ? &*found : nullptr;
}

place_span native_frames_of(const thread_dump& thread) {
    return thread.is_python ? thread.native_stack : thread.stack;
}

std::string file_and_line(const code_place& frame) {
    const std::string file = shortened(frame.file, max_shown_name_width);
    return frame.line > 0 ? formatted("{}:{}", file, frame.line) : file;
}

std::string library_call_text(const code_place& frame) {
    if (frame.function.empty()) return file_and_line(frame);
    return formatted("{} ({})", shortened(frame.function, max_shown_name_width),
                     file_and_line(frame));
}

std::string own_line_text(const code_place& frame) {
    if (frame.line == 0)
        return frame.function.empty() ? file_and_line(frame) + " (no symbols)"
                                      : library_call_text(frame);
    if (frame.function.empty()) return file_and_line(frame);
    return formatted("{} in {}", file_and_line(frame),
                     shortened(frame.function, max_shown_name_width));
}

// Under Python, other native calls are the interpreter's own, and say less than the Python line.
const code_place* native_call_worth_naming(const thread_dump& thread) {
    const place_span all = native_frames_of(thread);
    const place_span inner = inner_library_frames(all);
    if (const code_place* call = outermost(inner, is_telling_call)) return call;
    // The driver is stripped, so its name is all that there is.
    if (const code_place* driver = outermost(
            inner, [](const code_place& frame) { return frame.file.starts_with("libcuda.so"); }))
        return driver;
    if (inner.empty()) return nullptr;
    if (inner.size() < all.size()) return &inner.back();
    return thread.is_python ? nullptr : &inner.front();
}

}  // namespace

thread_relevance relevance_of(const thread_dump& thread) {
    if (thread.is_main() && thread.uses_gpu) return thread_relevance::gpu_main_thread;
    if (std::ranges::any_of(thread.stack, is_own_frame) ||
        std::ranges::any_of(thread.native_stack, is_own_frame))
        return thread_relevance::in_users_code;
    if (!thread.is_main() && only_serves(native_frames_of(thread)))
        return thread_relevance::idle_pool;
    if (std::ranges::any_of(native_frames_of(thread), is_telling_call))
        return thread_relevance::in_gpu_or_communication_call;
    if (thread.is_python || thread.is_main()) return thread_relevance::in_library;
    if (thread.stack.empty() || thread.is_cut) return thread_relevance::unread;
    return thread.state == "running" ? thread_relevance::in_library : thread_relevance::idle_pool;
}

thread_outline outline_of(const thread_dump& thread) {
    thread_outline outline;
    if (thread.problem) outline.calls.push_back(shortened(*thread.problem, 200));
    if (const code_place* call = native_call_worth_naming(thread))
        outline.calls.push_back("in " + library_call_text(*call));
    const place_span inner = thread.is_python ? inner_library_frames(thread.stack) : place_span{};
    if (!inner.empty()) {
        std::string text = "in " + library_call_text(inner.front());
        // Without a line of the user's, the outermost frame only starts the thread.
        const code_place* caller = inner.size() < thread.stack.size()
                                       ? &inner.back()
                                       : outermost(inner, [](const code_place& frame) {
                                             return frame.origin == code_origin::library;
                                         });
        if (caller != nullptr && caller != &inner.front())
            text += ", under " + library_call_text(*caller);
        outline.calls.push_back(std::move(text));
    }
    for (const auto* stack : {&thread.native_stack, &thread.stack}) {
        for (const code_place& frame : *stack) {
            if (is_own_frame(frame)) outline.own_lines.push_back(own_line_text(frame));
        }
    }
    // Recursion repeats a line.
    const auto repeats = std::unique(outline.own_lines.begin(), outline.own_lines.end());
    outline.own_lines.erase(repeats, outline.own_lines.end());
    return outline;
}

std::string pool_name_of(const thread_dump& thread) {
    const code_place* owner = outermost(thread.stack, [](const code_place& frame) {
        return std::ranges::none_of(std::array{"libc.", "libc-", "libpthread", "libstdc++"},
                                    [&](const char* name) { return frame.file.starts_with(name); });
    });
    return shortened(owner != nullptr ? owner->file : thread.name, 30);
}

}  // namespace gpumon
