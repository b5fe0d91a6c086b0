#include "features/explain/window_lines.hpp"

#include <algorithm>
#include <set>

#include "base/text/strings.hpp"
#include "features/stacks/activity.hpp"
#include "features/stacks/known_frames.hpp"

namespace gpumon {
namespace {

// Host code that took less than this, and in which no sample fell, is taken for a framework's.
constexpr double shortest_unsampled_work_s = 1e-3;
// A framework that takes longer than this to make its next CUDA call is computing on the host, as
// it does for a tensor on the CPU.
constexpr double longest_dispatch_s = 2e-3;
constexpr double shortest_long_gap_s = 5e-3;
constexpr double loop_function_share = 0.95;

std::optional<activity> activity_at(int frame, thread_state state, const frame_tree& frames) {
    const auto stack = frames.stack_of(frame);
    if (stack.empty() || stack.back()->file == "<unknown>") return std::nullopt;
    return activity_of(stack, state);
}

using line_key = std::pair<std::string, int>;

struct stall_reason {
    std::optional<cause> why;
    std::string via = {};
    bool is_launch_overhead = false;
};

// What is known of the calls on a line.
struct line_calls {
    double synchronisations = 0;
    bool has_heavy_copies = false;
};

stall_reason reason_for(const idle_key& key, const counted_time& time, const activity& what,
                        const line_calls& calls) {
    stall_reason launching{cause::launching, {}, true};
    const bool is_own_code = key.doing == host_doing::own_code;
    // Whatever CUDA calls a loader, a compiler or a checkpoint makes are part of that.
    if (what.role == gpu_role::host && (is_own_code || what.why != cause::computing))
        return {what.why, what.via};
    const bool is_long =
        key.is_pause || (!what.is_blocked && time.time_s >= longest_dispatch_s * time.count);
    if (is_own_code && what.role == gpu_role::unclear) return {what.why, what.via};
    if (is_own_code && what.role == gpu_role::launch)
        return is_long ? stall_reason{what.why, what.via} : launching;
    if (key.doing == host_doing::unsampled_code) {
        return time.time_s < shortest_unsampled_work_s * time.count ? launching
                                                                    : stall_reason{std::nullopt};
    }
    if (key.doing == host_doing::allocating) return {cause::waiting, window_via::allocation};
    if (key.doing == host_doing::loading_code) return {cause::compiling, window_via::module_loader};
    if (key.doing == host_doing::launching || key.doing == host_doing::launching_graph)
        return launching;
    if (calls.has_heavy_copies) return {cause::synchronising, window_via::pageable_copy};
    if (key.doing == host_doing::copying && calls.synchronisations == 0) return launching;
    return {cause::synchronising, what.role == gpu_role::synchronise ? what.via : "", true};
}

std::map<line_key, line_calls> calls_by_line(const window_sum& sum, const frame_tree& frames) {
    std::map<line_key, line_calls> calls;
    for (const auto& [frame, time] : sum.waits) {
        const activity what =
            activity_at(frame, thread_state::running, frames).value_or(activity{});
        calls[{what.file, what.line}].synchronisations += time.count;
    }
    for (const gpu_line& each : pageable_lines(sum, frames))
        calls[{each.file, each.line}].has_heavy_copies = true;
    return calls;
}

gpu_line line_of(const activity& what, double seconds) {
    return {what.file, what.line, what.function, unless_empty(what.own_via), seconds};
}

// Each stack has its outermost frame first.
using timed_stacks = std::vector<std::pair<std::vector<const stack_frame*>, double>>;

// The time of the function that has the most at this depth.
double time_of_main_function(const timed_stacks& stacks, std::size_t depth) {
    std::map<std::pair<std::string_view, std::string_view>, double> seconds;
    double most = 0;
    for (const auto& [stack, time_s] : stacks)
        most = std::max(most, seconds[{stack[depth]->file, stack[depth]->function}] += time_s);
    return most;
}

}  // namespace

std::vector<observed_stall> stalls_in_windows(const window_sum& sum, const frame_tree& frames) {
    std::map<line_key, line_calls> calls = calls_by_line(sum, frames);
    std::vector<std::pair<idle_key, counted_time>> longest_first(sum.idle.begin(), sum.idle.end());
    std::ranges::stable_sort(longest_first, std::greater{},
                             [](const auto& each) { return each.second.time_s; });
    std::vector<observed_stall> stalls;
    std::map<std::tuple<line_key, std::string, int, bool>, std::size_t> places;
    for (const auto& [key, time] : longest_first) {
        const auto found = activity_at(key.frame, key.state, frames);
        const activity what = found.value_or(activity{});
        const line_calls& on_line = calls[{what.file, what.line}];
        stall_reason reason = reason_for(key, time, what, on_line);
        if (!found && key.doing == host_doing::own_code) reason = {std::nullopt};
        // One call passes through several states, such as computing and writing, and gets the cause
        // that took longest. Launching and synchronising stay apart from those.
        const int group = reason.why == cause::launching       ? 1
                          : reason.why == cause::synchronising ? 2
                                                               : 0;
        const bool is_any_via = group == 2 && reason.via != window_via::pageable_copy;
        const auto [place, is_new] = places.try_emplace(
            {{what.file, what.line}, is_any_via ? "" : reason.via, group, key.is_pause},
            stalls.size());
        if (is_new) {
            observed_stall& made = stalls.emplace_back(
                observed_stall{.line = {.file = what.file,
                                        .line = what.line,
                                        .function = what.function,
                                        .via = unless_empty(reason.via),
                                        .is_blocked = what.is_blocked},
                               .synchronisations = group == 2 ? on_line.synchronisations : 0,
                               .is_pause = key.is_pause,
                               .is_launch_overhead = reason.is_launch_overhead});
            if (reason.why) made.line.cause = name_of(*reason.why);
            for (const code_place* frame : frames.stack_of(key.frame))
                made.line.stack.push_back(*frame);
        }
        stalls[place->second].line.time_s += time.time_s;
        stalls[place->second].gaps = std::max(stalls[place->second].gaps, time.count);
    }
    for (observed_stall& each : stalls) {
        each.is_occasional = !each.is_pause &&
                             each.line.time_s >= shortest_long_gap_s * each.gaps &&
                             each.gaps < sum.steps / 2;
    }
    return stalls;
}

std::vector<gpu_line> pageable_lines(const window_sum& sum, const frame_tree& frames) {
    std::vector<gpu_line> lines;
    for (const auto& [frame, time] : sum.pageable_copies) {
        const activity what =
            activity_at(frame, thread_state::running, frames).value_or(activity{});
        const bool is_part_of_io = what.role == gpu_role::host && what.why == cause::writing;
        if (time.time_s >= shortest_heavy_copy_s * time.count && !is_part_of_io)
            add_gpu_line(lines, line_of(what, time.time_s));
    }
    keep_longest_lines(lines);
    return lines;
}

std::vector<gpu_line> work_by_line(const window_sum& sum, const frame_tree& frames) {
    std::vector<gpu_line> lines;
    for (const auto& [frame, time] : sum.work) {
        if (const auto what = activity_at(frame, thread_state::running, frames))
            add_gpu_line(lines, line_of(*what, time.time_s));
    }
    keep_longest_lines(lines);
    return lines;
}

std::vector<gpu_line> work_by_call(const window_sum& sum, const frame_tree& frames) {
    timed_stacks stacks;
    double total_s = 0;
    for (const auto& [frame, time] : sum.work) {
        auto stack = frames.stack_of(frame);
        if (stack.empty()) continue;
        std::ranges::reverse(stack);
        stacks.emplace_back(std::move(stack), time.time_s);
        total_s += time.time_s;
    }
    std::vector<gpu_line> lines;
    for (std::size_t depth = 0; lines.empty() || lines[0].time_s >= loop_function_share * total_s;
         ++depth) {
        // Only the stacks that passed through the one heavy line go deeper.
        std::erase_if(stacks, [&](const auto& each) {
            return each.first.size() <= depth ||
                   (depth > 0 && (each.first[depth - 1]->line != lines[0].line ||
                                  each.first[depth - 1]->file != lines[0].file));
        });
        if (stacks.empty()) return {};  // one line launches it all, which `work_by_line` shows
        // The heavy line may launch work itself, or call several functions. It then stays whole.
        if (depth > 0 &&
            time_of_main_function(stacks, depth) < loop_function_share * lines[0].time_s)
            return lines[0].is_users ? lines : std::vector<gpu_line>{};
        lines.clear();
        for (const auto& [stack, seconds] : stacks) {
            const auto callee = std::find_if(stack.begin() + std::ptrdiff_t(depth) + 1, stack.end(),
                                             [](auto* each) { return !is_pass_through(*each); });
            std::optional<std::string> via;
            if (callee != stack.end())
                via = (*callee)->origin == code_origin::user ? (*callee)->function
                                                             : public_name(**callee);
            add_gpu_line(lines, {stack[depth]->file,
                                 stack[depth]->line,
                                 stack[depth]->function,
                                 via,
                                 seconds,
                                 {},
                                 true,
                                 stack[depth]->origin == code_origin::user});
        }
        keep_longest_lines(lines);
    }
    return lines;
}

}  // namespace gpumon
