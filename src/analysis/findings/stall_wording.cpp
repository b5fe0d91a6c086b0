// The words and the priority of the findings that put a GPU's idle time on a line of code.
#include <algorithm>

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/unicode.hpp"

namespace gpumon {
namespace {

// "three calls", "12 pauses"
std::string spelled_count(std::int64_t count, std::string_view thing) {
    constexpr std::array words = {"one", "two",   "three", "four", "five",
                                  "six", "seven", "eight", "nine"};
    const std::string number = count >= 1 && count <= std::ssize(words)
                                   ? words.at(static_cast<std::size_t>(count - 1))
                                   : std::to_string(count);
    return formatted("{} {}{}", number, thing, count == 1 ? "" : "s");
}

// "11.1 s (64% of the loop, 1.30 kJ)"
std::string amount_text(double seconds, double share, const char* of,
                        std::optional<double> joules) {
    return formatted("{} ({} of {}{})", duration_text(seconds), share_text(share), of,
                     joules ? ", " + si_text(*joules, "J") : "");
}

// "5.00 ms a step (12% of the loop)", or the whole time if there are no steps.
std::string loss_text(double seconds, std::optional<double> steps, const evidence::loop_time& loop,
                      std::optional<double> joules = {}) {
    const double share = std::min(seconds / loop.seconds, 1.0);
    if (!steps) return amount_text(seconds, share, loop.name(), joules);
    return formatted("{} a step ({} of {})", duration_text(seconds / *steps), share_text(share),
                     loop.name());
}

// A finding whose fix could win `seconds` of the loop.
finding priced(const char* id, std::string text, const std::vector<int>& gpus, double seconds,
               const evidence::loop_time& loop, bool is_lower_bound = false) {
    const double share = std::min(seconds / loop.seconds, 1.0);
    if (share >= 0.1 && share <= 0.95 && !is_lower_bound && loop.repeats)
        text += formatted(" The work would then run up to {:.{}f}× as fast.", 1 / (1 - share),
                          share < 0.3 ? 2 : 1);
    return {.id = id,
            .text = std::move(text),
            .gpus = gpus,
            .share = std::min(seconds / loop.run_s, 1.0),
            .evidence = {{"time_s", seconds}},
            .priority = priority_of_stall(share),
            .gain_s = seconds};
}

std::string workers_text(const evidence::stall::busiest_worker& most) {
    return formatted("{} of their time at {} ({})", share_text(most.share), most.place.text(),
                     prefix_of_width(most.doing, 60));
}

// What the thread did, and where: "in three calls of torch.save at train.py:48".
std::string stall_text(const evidence::stall& seen) {
    const std::string via(prefix_of_width(seen.via, 80));
    std::string at = "at " + seen.place.text();
    if (seen.other_lines > 0) at += " and " + spelled_count(seen.other_lines, "other line");
    const std::string in_pauses =
        seen.pauses ? formatted("in {}, ", spelled_count(*seen.pauses, "pause")) : "";
    const std::string calls = seen.pauses ? spelled_count(*seen.pauses, "call") + " of " : "";
    if (!seen.why && seen.is_from_windows)
        return "while the host ran the code before its CUDA call " + at;
    if (via == "allocating GPU memory") return formatted("while the host was {} {}", via, at);
    if (seen.why == cause::loading && !seen.is_blocked)
        return formatted("while the {} made batches on the thread that feeds it, {}", via, at);
    if (seen.why == cause::loading) {
        return formatted(
            "waiting for the {} {}{}", via, at,
            seen.workers ? ", whose workers spent " + workers_text(*seen.workers) : "");
    }
    if (seen.why == cause::waiting) {
        return formatted(
            "{}waiting {}{}{}", in_pauses,
            via.empty() ? "" : (via.starts_with("the ") ? "for " : "in ") + via + " ", at,
            seen.workers ? ", while the job's workers spent " + workers_text(*seen.workers) : "");
    }
    if (seen.why == cause::compiling)
        return formatted("{}while {} compiled {}", in_pauses, via, at);
    if (seen.why == cause::importing) return "importing modules " + at;
    if (seen.is_partly_in_via)
        return formatted("{}while the host was computing {}, partly in {}", in_pauses, at, via);
    if (via.starts_with("the ")) return formatted("while {} ran, {}", via, at);
    if (via.find(' ') != std::string::npos) return formatted("{}{} {}", in_pauses, via, at);
    if (!via.empty()) return formatted("in {}{} {}", calls, via, at);
    return formatted("{}while the host was {} {}", in_pauses,
                     seen.why ? name_of(*seen.why) : "running the code", at);
}

const char* advice_on_compiling(const evidence::stall& seen) {
    if (seen.via == "torch.compile")
        return "pad the inputs to one shape or compile with dynamic=True; TORCH_LOGS=recompiles "
               "says what changed";
    if (seen.via == "jax.jit")
        return "pad the inputs to one shape and keep static arguments the same; "
               "JAX_EXPLAIN_CACHE_MISSES=1 says what changed";
    if (seen.via == "numba.jit")
        return "define the function once, outside the loop, and pass what changes as arguments of "
               "the same types";
    return "keep the shapes and constants the same, so that it compiles once";
}

const char* advice_on_loop(const evidence::stall& seen) {
    if (!seen.why && seen.is_from_windows)
        return "shorten what the host does just before that call";
    if (seen.via == "allocating GPU memory") return "allocate once, and reuse the memory";
    if (seen.via == "CUDA's module loader")
        return "load each module once, and build it for this GPU";
    if (!seen.why) return "--explain tells whether it computes there or launches small kernels";
    switch (*seen.why) {
        case cause::loading:
            if (!seen.is_blocked)
                return "set num_workers, so that batches are made in the background";
            return seen.workers ? "raise num_workers, or make that line cheaper"
                                : "raise num_workers, or make each sample cheaper";
        case cause::writing: return "save in the background, or less often";
        case cause::reading: return "read ahead in the background";
        case cause::compiling: return advice_on_compiling(seen);
        case cause::importing: return "import them in the background, or do without them";
        case cause::collecting_garbage:
            return "collect less often, and call gc.freeze() once the job is set up";
        case cause::synchronising: return "keep the values on the GPU, and fetch them less often";
        case cause::launching: return "launch fewer, larger kernels, or use CUDA graphs";
        case cause::sleeping: return "drop the wait, or move it to a background thread";
        case cause::waiting:
            if (seen.via == "the GIL") return "move the other threads' work to a process";
            if (seen.via.ends_with(".backward")) {
                return seen.workers ? "the backward pass runs that line, so make it cheaper"
                                    : "the backward pass spent that time on the host, as in a hook "
                                      "or in a kernel's first use";
            }
            if (seen.via.starts_with("torch.distributed."))
                return "make that call less often, or pass async_op=True and wait for it later";
            if (seen.workers) return "add workers, or make that line cheaper";
            if (seen.via == "Queue.get")
                return "add workers that fill the queue, or make each item cheaper";
            if (seen.via == "multiprocessing.Pool")
                return "give the pool more workers, or make each task cheaper";
            return "wait on a background thread, or start what it waits for earlier";
        case cause::computing: break;
    }
    return "move that work to the background or to the GPU, or do it less often";
}

const char* advice_outside_loop(const evidence::stall& seen) {
    if (seen.why == cause::importing)
        return "import less, and keep the environment on a local disk";
    if (seen.why == cause::compiling)
        return "keep the compiler's cache between runs, on a disk that lasts";
    if (seen.why == cause::reading || seen.why == cause::writing)
        return "use a faster disk, or move less data";
    return "shorten that, or do it in a job that has no GPU";
}

void point_at(finding& found, const evidence::stall& seen) {
    found.location = seen.place;
    if (seen.why) found.cause = name_of(*seen.why);
    if (!seen.via.empty()) found.via = seen.via;
}

}  // namespace

finding finding_of(const evidence::stall& seen, const evidence::loop_time& loop) {
    const double lost_s = seen.seconds + seen.autotuning_s;
    const std::string autotuning =
        seen.autotuning_s < 0.05 * lost_s
            ? ""
            : formatted(", and ran the compiler's trial kernels for another {}",
                        duration_text(seen.autotuning_s));
    finding found = priced(finding_id::host_bound,
                           formatted("{} sat idle for {}{} {}{}: {}.", gpus_text(seen.gpus),
                                     seen.is_lower_bound ? "at least " : "",
                                     loss_text(seen.seconds, seen.steps, loop, seen.joules),
                                     stall_text(seen), autotuning, advice_on_loop(seen)),
                           seen.gpus, lost_s, loop, seen.is_lower_bound);
    if (seen.joules) found.evidence.emplace_back("energy_j", *seen.joules);
    point_at(found, seen);
    return found;
}

finding finding_of(const evidence::scattered_stalls& seen, const evidence::loop_time& loop) {
    finding found = priced(
        finding_id::host_bound,
        formatted("{} sat idle for {}{} in brief host work on {}, the longest at {}: do that work "
                  "while the GPU has kernels queued, or in the background.",
                  gpus_text(seen.gpus), seen.is_remainder ? "another " : "",
                  loss_text(seen.seconds, seen.steps, loop),
                  spelled_count(std::ssize(seen.places), "line"), seen.places[0].text()),
        seen.gpus, seen.seconds, loop);
    found.location = seen.places[0];
    return found;
}

finding finding_of(const evidence::synchronisations& seen, const evidence::loop_time& loop) {
    std::string where;
    if (seen.calls_per_step >= 0.5)
        where += *seen.calls_per_step < 1.5
                     ? " once a step"
                     : formatted(" {:.0f} times a step", *seen.calls_per_step);
    if (!seen.via.empty()) where += formatted(" in {}", prefix_of_width(seen.via, 60));
    for (std::size_t i = 0; i < std::min<std::size_t>(seen.places.size(), 3); ++i)
        where += (i == 0 ? " at " : i == 1 ? ", and also at " : " and ") + seen.places[i].text();
    finding found =
        priced(finding_id::host_bound,
               formatted("{} sat idle for {} after the host had let its queue run empty, by "
                         "synchronising{}: keep the values on the GPU and fetch them together, "
                         "or less often.",
                         gpus_text(seen.gpus), loss_text(seen.seconds, seen.steps, loop), where),
               seen.gpus, seen.seconds, loop);
    found.cause = name_of(cause::synchronising);
    if (!seen.places.empty()) found.location = seen.places[0];
    if (!seen.via.empty()) found.via = seen.via;
    if (seen.calls_per_step) found.evidence.emplace_back("calls_per_step", *seen.calls_per_step);
    return found;
}

finding finding_of(const evidence::launch_overhead& seen, const evidence::loop_time& loop) {
    finding found = priced(
        finding_id::launch_bound,
        formatted(
            "{} waited {} for launches{}, {:.0f} a {} with {} of work each: {}.",
            gpus_text(seen.gpus), loss_text(seen.seconds, seen.steps, loop),
            seen.place ? " from " + seen.place->text() : "",
            seen.launches / seen.steps.value_or(loop.seconds), seen.steps ? "step" : "second",
            duration_text(seen.busy_s / seen.launches),
            seen.uses_graphs
                ? "put more of the step, or several steps, into one graph"
                : "use CUDA graphs, fuse kernels, or give each more work, as a larger batch does"),
        seen.gpus, seen.seconds, loop);
    found.cause = name_of(cause::launching);
    found.location = seen.place;
    found.evidence.insert(found.evidence.end(), {{"launches", seen.launches},
                                                 {"mean_work_s", seen.busy_s / seen.launches},
                                                 {"mean_gap_s", seen.seconds / seen.launches}});
    return found;
}

finding finding_of(const evidence::blocking_copies& seen, const evidence::loop_time& loop) {
    finding found = priced(
        finding_id::pageable_copies,
        formatted(
            "{} ran no kernel for {} during copies from or to pageable host memory{}: pin that "
            "memory (pin_memory, cudaMallocHost), and copy asynchronously on a stream of its own.",
            gpus_text(seen.gpus), loss_text(seen.seconds, seen.steps, loop),
            seen.place ? " at " + seen.place->text() : ""),
        seen.gpus, seen.seconds, loop);
    found.location = seen.place;
    return found;
}

finding finding_of(const evidence::unplaced_stalls& seen, const evidence::loop_time& loop) {
    if (seen.is_from_windows) {
        return priced(finding_id::host_bound,
                      formatted("{} sat idle for {}{} while the host made no CUDA call, at lines "
                                "that are unknown: {}.",
                                gpus_text(seen.gpus), seen.is_remainder ? "another " : "",
                                loss_text(seen.seconds, {}, loop),
                                seen.lacks_profiled_stacks
                                    ? "profile with with_stack=True, or run it with --explain"
                                    : "no window fell there, or the stacks could not be read"),
                      seen.gpus, seen.seconds, loop, true);
    }
    const double share = std::min(seen.seconds / loop.seconds, 1.0);
    const double launching = std::min(seen.launching_s / loop.seconds, 1.0);
    return {
        .id = finding_id::host_bound,
        .text = formatted(
            "{} sat idle for {}{} in stalls that are too short to put on a line{}: run it with "
            "--explain, which places them.",
            gpus_text(seen.gpus), seen.is_remainder ? "another " : "",
            amount_text(seen.seconds, share, loop.name(), {}),
            launching >= 0.5 ? formatted(", while the host spent {} of {} in the framework's calls",
                                         share_text(launching), loop.name())
                             : ""),
        .gpus = seen.gpus,
        .share = std::min(seen.seconds / loop.run_s, 1.0),
        .evidence = {{"time_s", seen.seconds}, {"launching_s", seen.launching_s}},
        .priority = priority_of_stall(share),
        .gain_s = seen.seconds};
}

finding finding_of(const evidence::outer_time& seen) {
    // A short run is often a trial of a long one, in which this time would hardly count.
    constexpr double counts_fully_from_s = 600;
    const double share = seen.seconds / seen.run_s;
    finding found{
        .id = finding_id::idle,
        .text = formatted("{} took {}",
                          seen.is_startup ? "Start-up" : "After the GPU's last work, shutdown",
                          amount_text(seen.seconds, share, "the run", seen.joules)),
        .gpus = seen.gpus,
        .share = share,
        .evidence = {{"time_s", seen.seconds}},
        .priority = share * std::clamp(seen.seconds / counts_fully_from_s, 0.3, 1.0),
        .gain_s = seen.seconds};
    if (seen.joules) found.evidence.emplace_back("energy_j", *seen.joules);
    if (!seen.longest) {
        found.text += ": shorten what the job does then, or do it in a job that has no GPU.";
        return found;
    }
    found.gain_s = seen.longest->seconds + seen.longest->autotuning_s;
    found.text += formatted(", {} of it {}: {}.", duration_text(*found.gain_s),
                            stall_text(*seen.longest), advice_outside_loop(*seen.longest));
    point_at(found, *seen.longest);
    return found;
}

}  // namespace gpumon
