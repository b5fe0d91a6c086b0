#include "features/explain/digest/whole_steps.hpp"

#include "features/explain/digest/frame_tally.hpp"
#include "features/explain/digest/steps.hpp"

namespace gpumon {
namespace {

// Turning tracing on holds the job up, and its first launches are slow.
constexpr std::chrono::milliseconds settling_time{15};
constexpr std::size_t max_listed_steps = 400;

// The ops that surely have no unseen work between them.
std::vector<launched_op> complete_sequence(const observed_window& window, const gpu_timeline& gpu) {
    std::vector<const gpu_op_event*> own;
    const bool was_attached = window.traced_from < window.begin;
    const nanos from = was_attached ? window.begin + settling_time : window.begin;
    for (const gpu_op_event& op : gpu.ops()) {
        const nanos launched = op.launched == gpu_op_event::untimed ? op.begin : op.launched;
        if (op.pid == gpu.pid() && (was_attached ? launched : op.begin) >= from) own.push_back(&op);
    }
    // Streams overlap differently from step to step, but the launches keep their order.
    if (std::ranges::none_of(own, [](auto* op) { return op->launched == gpu_op_event::untimed; }))
        std::ranges::stable_sort(own, {}, &gpu_op_event::launched);
    std::vector<launched_op> sequence;
    for (const gpu_op_event* op : own) {
        // A frame that is borrowed from a sample may differ from step to step.
        const bool has_own_frame = gpu.host().thread_behind(op->thread) == op->thread;
        const auto frame = static_cast<std::uint32_t>(has_own_frame ? gpu.frame_of(*op) : no_frame);
        sequence.push_back({std::uint64_t{frame} << 32U | static_cast<std::uint32_t>(op->op),
                            op->begin, op->duration,
                            gpu.definition_of(*op).type == gpu_op_type::kernel});
    }
    return sequence;
}

void list_steps(window_digest& made, const std::vector<nanos>& starts) {
    const std::size_t steps = starts.size() - 1;
    made.steps = static_cast<std::int64_t>(steps);
    std::vector<double> lengths;
    for (std::size_t i = 0; i < steps; ++i)
        lengths.push_back(to_seconds(starts[i + 1] - starts[i]));
    // Evenly spaced quantiles stand for all of them.
    if (steps > max_listed_steps) std::ranges::sort(lengths);
    const std::size_t listed = std::min(steps, max_listed_steps);
    for (std::size_t i = 0; i < listed; ++i)
        made.step_s.push_back(rounded_to_nanos(lengths[(2 * i + 1) * steps / (2 * listed)]));
}

// The driver also counts kernels of its own, such as those behind some fills, so a step's count
// is the difference between two marks at the same point of a step.
void mark_launches(window_digest& made, const gpu_timeline& gpu, time_interval bounds) {
    const bool counts_calls = std::ranges::none_of(gpu.ops(), [&](const gpu_op_event& each) {
        return each.pid == gpu.pid() && each.launch_number != 0;
    });
    const auto number_of = [&](const gpu_op_event& op) {
        return counts_calls ? op.correlation : op.launch_number;
    };
    const auto mark_from = [&](nanos t) -> std::optional<launch_mark> {
        const auto op = std::ranges::find_if(gpu.ops(), [&](const gpu_op_event& each) {
            return each.begin >= t && each.pid == gpu.pid() && number_of(each) != 0;
        });
        if (op == gpu.ops().end()) return std::nullopt;
        return launch_mark{floor_micros(op->begin), number_of(*op), counts_calls};
    };
    const auto first = mark_from(bounds.begin);
    const auto last = mark_from(bounds.end);
    if (!first || !last || last->number <= first->number) return;
    made.first_mark = first;
    made.last_mark = last;
    made.numbered_launches = static_cast<std::int64_t>(last->number - first->number);
}

}  // namespace

time_interval set_whole_steps(window_digest& made, const observed_window& window,
                              const gpu_timeline& gpu, std::vector<nanos>& starts) {
    if (!window.step_starts.empty()) {
        starts = window.step_starts;
        list_steps(made, starts);
        return {starts.front(), starts.back()};
    }
    const std::vector<launched_op> sequence = complete_sequence(window, gpu);
    if (sequence.empty()) return {};
    for (const std::size_t place : find_step_starts(sequence))
        starts.push_back(sequence[place].begin);
    if (starts.empty()) {
        if (window.traced_from == window.begin) return {sequence.front().begin, window.end};
        // Once the last traced work is done, the GPU may be running work that came later.
        return {sequence.front().begin,
                std::max(window.end, sequence.back().begin + sequence.back().duration)};
    }
    std::ranges::sort(starts);
    const time_interval bounds{starts.front(), starts.back()};
    list_steps(made, starts);
    mark_launches(made, gpu, bounds);
    return bounds;
}

}  // namespace gpumon
