#include "features/waiting/rank_place.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "features/stacks/activity.hpp"
#include "features/stacks/known_calls.hpp"

namespace gpumon {
namespace {

constexpr std::string_view torch_collectives_file = "torch/distributed/distributed_c10d.py";

bool is_library_call(const code_place& frame) {
    return frame.origin != code_origin::user && frame.function != "<module>";
}

bool is_joining_frame(const code_place& frame) {
    if (!is_library_call(frame)) return false;
    return frame.file == torch_collectives_file
               ? starts_with_any(frame.function,
                                 {"init_process_group", "new_group", "destroy_process_group"})
               : starts_with_any(frame.function,
                                 {"MPI_Init", "PMPI_Init", "MPI_Finalize", "PMPI_Finalize"});
}

bool is_distributed_frame(const code_place& frame) {
    return is_library_call(frame) &&
           starts_with_any(frame.file, {torch_collectives_file, "torch/nn/parallel/distributed.py",
                                        "torch/distributed/fsdp/", "deepspeed/comm/", "horovod/"});
}

// The name of the collective that the frame is, or nothing.
std::optional<std::string> collective_in(const code_place& frame) {
    if (!is_library_call(frame)) return std::nullopt;
    std::string name = frame.function;
    if (frame.file == torch_collectives_file) {
        if (!starts_with_any(name, {"all_", "barrier", "monitored_barrier", "broadcast", "gather",
                                    "reduce", "scatter", "send", "recv", "batch_isend_irecv"}))
            return std::nullopt;
        for (const std::string_view variant : {"_into_tensor", "_tensor", "_single"})
            name = name.substr(0, name.find(variant));
        std::ranges::replace(name, '_', '-');
        return name;
    }
    // MPI's libraries define each function under both names, and Fortran's in lower case.
    if (starts_with_any(name, {"PMPI_", "pmpi_"})) name.erase(0, 1);
    if (starts_with_any(name, {"MPI_", "mpi_"}) && !starts_with_any(lower_case(name), {"mpi_file"}))
        return "MPI" + name.substr(3);
    return std::nullopt;
}

// Marks what `frames`, innermost first, show of other ranks.
void read_frames(rank_place& place, const auto& frames, auto frame_of) {
    bool is_below_user = true;
    for (const auto& each : frames) {
        const code_place& frame = frame_of(each);
        is_below_user = is_below_user && frame.origin != code_origin::user;
        place.communicates = place.communicates || is_distributed_frame(frame);
        place.is_setup = place.is_setup || is_joining_frame(frame);
        if (auto name = is_below_user ? collective_in(frame) : std::nullopt) {
            place.collective = std::move(*name);  // the outermost is the one that the user called
            place.level = wait_level::in_collective;
            place.communicates = true;
        }
    }
}

wait_level level_of(const activity& what, thread_state state, bool uses_gpu) {
    const bool is_blocked = state == thread_state::waiting;
    switch (what.role) {
        case gpu_role::synchronise:
            return uses_gpu || is_blocked ? wait_level::for_device : wait_level::own_work;
        case gpu_role::host:
            // `work.wait()` is written in C, and so shows only as a blocked thread.
            return is_blocked && what.why == cause::waiting && what.via.empty()
                       ? wait_level::unclear
                       : wait_level::own_work;
        default:
            return is_blocked ? wait_level::for_device
                   : uses_gpu ? wait_level::unclear
                              : wait_level::own_work;
    }
}

void read_native_frames(rank_place& place, const std::vector<code_place>& frames) {
    const std::string python_name = place.collective;
    read_frames(place, frames, std::identity{});
    if (!python_name.empty()) place.collective = python_name;
    for (const code_place& frame : frames) {
        if (frame.origin == code_origin::user) break;
        const std::string_view name = frame.function;
        if (starts_with_any(name, {"c10d::", "gloo::", "nccl", "pnccl"})) {
            place.level = wait_level::in_collective;
            place.communicates = true;
        } else if (frame.file.starts_with("libcuda.so") || name.ends_with("Synchronize") ||
                   name.starts_with("cudaMemcpy")) {
            place.level = std::max(place.level, wait_level::for_device);
        }
    }
}

}  // namespace

rank_place place_of_sample(std::span<const stack_frame* const> stack, thread_state state,
                           bool uses_gpu) {
    const activity what = activity_of(stack, state);
    rank_place place{
        .file = what.file,
        .line = what.line,
        .function = what.function,
        .why = what.why,
        .via = what.via,
        .level = level_of(what, state, uses_gpu),
        .is_users = std::ranges::count(stack, code_origin::user, &stack_frame::origin) > 0,
        .is_setup = what.why == cause::importing};
    read_frames(place, stack, [](const stack_frame* each) -> const code_place& { return *each; });
    const auto call = stack[0]->call ? find_known_call(*stack[0]->call) : std::nullopt;
    if (call && call->is_mpi && place.collective.empty()) {
        const std::string name = lower_case(call->name.substr(call->name.find('.') + 1));
        place.collective = "MPI_" + name;
        place.collective[4] = static_cast<char>(name[0] - 'a' + 'A');
        place.level = wait_level::in_collective;
        place.communicates = true;
    }
    return place;
}

std::optional<rank_place> place_of_dump(const thread_dump& thread) {
    if (thread.stack.empty()) return std::nullopt;
    const auto* const named_state = std::ranges::find(thread_state_names, thread.state);
    const auto state = named_state == thread_state_names.end()
                           ? thread_state::unknown
                           : static_cast<thread_state>(named_state - thread_state_names.begin());
    rank_place place;
    if (thread.is_python) {
        std::vector<stack_frame> frames;
        frames.reserve(thread.stack.size());
        std::vector<const stack_frame*> stack;
        for (const code_place& each : thread.stack)
            stack.push_back(&frames.emplace_back(stack_frame{each}));
        place = place_of_sample(stack, state, thread.uses_gpu);
    } else {
        const auto own = std::ranges::find(thread.stack, code_origin::user, &code_place::origin);
        const code_place& frame = own != thread.stack.end() ? *own : thread.stack.front();
        // A native stack shows every call that waits, unless it could not be followed.
        place = {frame.file, frame.line, frame.function};
        if (own != thread.stack.end()) place.level = wait_level::own_work;
    }
    read_native_frames(place, thread.is_python ? thread.native_stack : thread.stack);
    return place;
}

}  // namespace gpumon
