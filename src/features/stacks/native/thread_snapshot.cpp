#include "features/stacks/native/thread_snapshot.hpp"

#include <algorithm>
#include <deque>

#include "base/os/clock.hpp"
#include "base/os/fd.hpp"
#include "base/text/strings.hpp"
#include "features/crashes/elf_image.hpp"
#include "features/stacks/native/perf_sampler.hpp"

namespace gpumon {
namespace {

// Fortran keeps arrays on the stack, so one frame can be large.
constexpr std::size_t blocked_stack_bytes = std::size_t{8} << 20U;
constexpr perf_sampler::options single_sample{.period = micros{200},
                                              .stack_bytes = 62U << 10U,
                                              .ring_bytes = std::size_t{64} << 10U,
                                              .is_once = true};

// The text is "running", or the call's number and arguments, the stack pointer and the pc.
std::optional<thread_registers> registers_in_syscall_text(std::string_view text) {
    const auto words = split(trim(text), ' ');
    if (words.size() < 3) return std::nullopt;
    const auto stack_pointer = parse_hex(words[words.size() - 2]);
    thread_registers registers{parse_hex(words.back()).value_or(0)};
    registers.values[stack_pointer_register] = stack_pointer;
    return stack_pointer && registers.pc != 0 ? std::optional(registers) : std::nullopt;
}

running_snapshot take_single_sample(perf_sampler& sampler, micros deadline) {
    if (sampler.error() != 0) return {.problem = sampler.problem()};
    std::array fds{input_on(sampler.fd())};
    wait_for_input(fds, deadline - monotonic_now());
    auto taken = sampler.take();
    if (taken.empty()) return {.problem = "it ran none of its own code while we sampled it"};
    return {std::move(taken.front().snapshot)};
}

}  // namespace

std::optional<std::uint64_t> thread_snapshot::word_at(remote_address address) const {
    return plain_at<std::uint64_t>(stack, address - stack_start());
}

std::optional<thread_snapshot> snapshot_blocked_thread(
    memory_source& memory, const std::vector<memory_mapping>& map,
    const std::function<std::string()>& read_syscall) {
    const std::string before = read_syscall();
    const auto registers = registers_in_syscall_text(before);
    if (!registers) return std::nullopt;
    thread_snapshot snapshot{*registers, {}};
    const memory_mapping* mapping = find_mapping(map, snapshot.stack_start());
    if (mapping != nullptr) {
        snapshot.stack.resize(
            std::min(mapping->range.end - snapshot.stack_start(), blocked_stack_bytes));
        snapshot.stack.resize(memory.read_some(snapshot.stack_start(), snapshot.stack));
    }
    return read_syscall() == before ? std::optional(std::move(snapshot)) : std::nullopt;
}

std::vector<running_snapshot> snapshot_running_threads(const std::vector<pid_t>& threads,
                                                       micros timeout) {
    // The rings count against the user's locked memory, so only a few are open at once.
    constexpr std::size_t max_open = 7;
    const micros deadline = monotonic_now() + timeout;
    std::vector<running_snapshot> snapshots;
    std::deque<perf_sampler> open;
    while (snapshots.size() < threads.size()) {
        while (open.size() < max_open && snapshots.size() + open.size() < threads.size())
            open.emplace_back(threads[snapshots.size() + open.size()], single_sample);
        // A thread that never comes must leave time for those that are not yet open.
        const auto turns = static_cast<int>((threads.size() - snapshots.size() - 1) / max_open) + 1;
        const micros now = monotonic_now();
        snapshots.push_back(take_single_sample(open.front(), now + (deadline - now) / turns));
        open.pop_front();
    }
    return snapshots;
}

}  // namespace gpumon
