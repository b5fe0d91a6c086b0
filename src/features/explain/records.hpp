// The records of --explain, which observes the job closely in short windows. What a window saw is
// far too much to keep, so only its digest is recorded.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "features/stacks/records.hpp"

namespace gpumon {

// Stands for a stack that is unknown, where a `stack_frame`'s id is expected.
constexpr int no_frame = -1;

// What the host was doing, as far as CUDA can tell.
namespace host_doing {
constexpr const char* launching = "launching";  // in a launch, or in the brief time between two
constexpr const char* launching_graph = "launching_graph";
constexpr const char* copying = "copying";
constexpr const char* synchronising = "synchronising";
constexpr const char* allocating = "allocating";      // or freeing
constexpr const char* loading_code = "loading_code";  // a module, which may mean compiling it
constexpr const char* own_code = "own_code";          // it made no CUDA call for a good while
// The same, but no stack was sampled meanwhile. The frame is that of the call that came next.
constexpr const char* unsampled_code = "unsampled_code";
// The host was launching, but the GPU's queue was empty only because the host had waited for it.
constexpr const char* refilling = "refilling";
}  // namespace host_doing

// The executions of one op.
struct op_total {
    int op = 0;  // the id of its definition
    std::int64_t count = 0;
    double time_s = 0;
    double squares = 0;  // the sum of the squares of its times
    double max_s = 0;
    double amount = 0;                     // bytes
    std::vector<std::int64_t> grid = {};   // of the longest execution
    std::vector<std::int64_t> block = {};  // likewise
    bool shape_varies = false;

    bool is_possible() const {
        const double longest_s = to_seconds(max_record_time);
        const auto is_time = [&](double s) { return s == 0 || (s >= 1e-9 && s <= longest_s); };
        return count >= 0 && is_time(time_s) && is_time(max_s) && squares >= 0 &&
               squares <= longest_s * longest_s && amount >= 0 && amount <= 1e18;
    }

    static void fields(auto& self, auto visit) {
        visit("op", self.op);
        visit("count", self.count);
        visit("time_s", self.time_s);
        visit("squares", self.squares);
        visit("max_s", self.max_s);
        visit("amount", self.amount);
        visit("grid", self.grid);
        visit("block", self.block);
        visit("shape_varies", self.shape_varies);
    }
};

// Time that belongs to one stack of the host's.
struct frame_time {
    int frame = no_frame;
    double time_s = 0;
    std::int64_t count = 0;

    static void fields(auto& self, auto visit) {
        visit("frame", self.frame);
        visit("time_s", self.time_s);
        visit("count", self.count);
    }
};

// Time in which the GPU waited for the host. `count` is that of the gaps.
struct idle_time : frame_time {
    std::string doing = {};  // one of `host_doing`
    std::string state = {};  // one of `thread_state_names`, if it is known
    bool is_pause = false;   // the gaps were long enough for the sensors to show

    static void fields(auto& self, auto visit) {
        frame_time::fields(self, visit);
        visit("doing", self.doing);
        visit("state", self.state);
        visit("pause", self.is_pause);
    }
};

// The GPU time of the work that was launched in whole passes through one region.
struct region_work {
    std::string name;
    std::int64_t passes = 0;
    double time_s = 0;

    static void fields(auto& self, auto visit) {
        visit("name", self.name);
        visit("passes", self.passes);
        visit("time_s", self.time_s);
    }
};

// The driver numbers a context's launches whether or not they are traced. Two of these marks
// therefore tell how fast the job ran between two windows. Each is at the beginning of a step.
struct launch_mark {
    micros t{};
    std::uint64_t number = 0;
    // A graph's kernels get no numbers. A step that has no others is marked by CUPTI's count of all
    // the process's calls to CUDA instead.
    bool counts_calls = false;

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("number", self.number);
        visit("counts_calls", self.counts_calls);
    }
};

// What one window showed of one GPU.
struct window_digest {
    static constexpr record_traits traits{
        .file = "windows.jsonl", .arrives = arrival::unordered, .is_retried = true};

    // The time that the figures cover: a whole number of steps, if any were found.
    micros t{};
    micros duration{};
    // The wider time in which the job was being traced.
    micros traced_from{};
    micros traced_until{};
    std::optional<int> gpu = {};  // its index
    int pid = 0;                  // of the process that launched the most

    std::int64_t steps = 0;
    std::vector<double> step_s = {};  // each step's length, or an even sample if there are many
    std::int64_t launches = 0;        // calls that queued work; a graph's launch is one
    std::int64_t graph_launches = 0;
    std::int64_t numbered_launches = 0;  // from the first mark to the last
    std::optional<launch_mark> first_mark = {};
    std::optional<launch_mark> last_mark = {};

    // These five and the sum of `idle` make up the duration.
    double kernels_s = 0;
    double communication_s = 0;     // with no other kernel running
    double copies_s = 0;            // with no kernel running; fills too
    double between_kernels_s = 0;   // idle, though the next work had been launched
    double unexplained_idle_s = 0;  // idle before work whose launch is unknown
    std::int64_t gaps = 0;

    std::vector<op_total> ops = {};
    std::vector<idle_time> idle = {};
    std::vector<frame_time> work = {};             // GPU time, by the stack that launched it
    std::vector<frame_time> waits = {};            // the host's time in calls that synchronise
    std::vector<frame_time> pageable_copies = {};  // their part of `copies_s`
    std::vector<region_work> regions = {};

    bool is_possible() const {
        const auto has_time = [](const auto& mark) { return !mark || is_record_time(mark->t); };
        return t >= micros{} && duration > micros{} && traced_until >= traced_from && steps >= 0 &&
               is_record_time(traced_from) && is_record_time(traced_until) &&
               has_time(first_mark) && has_time(last_mark) &&
               std::ranges::all_of(ops, &op_total::is_possible);
    }

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("duration_s", self.duration);
        visit("traced_from_s", self.traced_from);
        visit("traced_until_s", self.traced_until);
        visit("gpu", self.gpu);
        visit("pid", self.pid);
        visit("steps", self.steps);
        visit("step_s", self.step_s);
        visit("launches", self.launches);
        visit("graph_launches", self.graph_launches);
        visit("numbered_launches", self.numbered_launches);
        visit("first_mark", self.first_mark);
        visit("last_mark", self.last_mark);
        visit("kernels_s", self.kernels_s);
        visit("communication_s", self.communication_s);
        visit("copies_s", self.copies_s);
        visit("between_kernels_s", self.between_kernels_s);
        visit("unexplained_idle_s", self.unexplained_idle_s);
        visit("gaps", self.gaps);
        visit("ops", self.ops);
        visit("idle", self.idle);
        visit("work", self.work);
        visit("waits", self.waits);
        visit("pageable_copies", self.pageable_copies);
        visit("regions", self.regions);
    }
};

// One whole step, op by op, for the page to draw. Few windows keep one.
struct step_timeline {
    static constexpr record_traits traits{
        .file = "steps.jsonl", .arrives = arrival::unordered, .is_retried = true};

    // The lists of one struct have an entry each for every op, or for every stretch. Their times
    // count from `t`.
    struct op_lists {
        std::vector<int> op = {};  // the id of its definition
        std::vector<std::uint32_t> stream = {};
        std::vector<std::int64_t> begin_ns = {};
        std::vector<std::int64_t> duration_ns = {};
        std::vector<std::optional<std::int64_t>> launch_ns = {};
        std::vector<int> frame = {};  // that launched it

        static void fields(auto& self, auto visit) {
            visit("op", self.op);
            visit("stream", self.stream);
            visit("begin_ns", self.begin_ns);
            visit("duration_ns", self.duration_ns);
            visit("launch_ns", self.launch_ns);
            visit("frame", self.frame);
        }
    };
    // Where the host was meanwhile. Each stretch lasts until the next begins.
    struct host_lists {
        std::vector<std::int64_t> begin_ns = {};
        std::vector<int> frame = {};
        std::vector<std::string> doing = {};  // one of `host_doing`

        static void fields(auto& self, auto visit) {
            visit("begin_ns", self.begin_ns);
            visit("frame", self.frame);
            visit("doing", self.doing);
        }
    };

    micros t{};
    micros duration{};
    std::optional<int> gpu = {};  // its index
    bool is_slow = false;         // it is its window's slowest step, and not the median one
    bool is_cut = false;          // it had too many ops, and the lists hold only the first
    op_lists ops = {};
    host_lists host = {};

    bool is_possible() const {
        const auto has_each_op = [&](const auto&... lists) {
            return ((lists.size() == ops.op.size()) && ...);
        };
        return t >= micros{} && duration > micros{} &&
               has_each_op(ops.stream, ops.begin_ns, ops.duration_ns, ops.launch_ns, ops.frame) &&
               host.frame.size() == host.begin_ns.size() &&
               host.doing.size() == host.begin_ns.size();
    }

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("duration_s", self.duration);
        visit("gpu", self.gpu);
        visit("slow", self.is_slow);
        visit("cut", self.is_cut);
        visit("ops", self.ops);
        visit("host", self.host);
    }
};

// The remaining records have no file. They travel from our helper processes to the recorder, which
// puts them into a window.

// Where a thread was at one moment of a window. They come about every millisecond.
struct window_sample {
    static constexpr record_traits traits{};

    micros t{};
    int pid = 0;
    int thread = 0;
    int frame = no_frame;
    thread_state state = thread_state::unknown;

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("pid", self.pid);
        visit("thread", self.thread);
        visit("frame", self.frame);
    }
};

// The tracer numbers the distinct stacks from which a process calls CUDA. This names one of them.
struct call_site {
    static constexpr record_traits traits{};

    micros t{};
    int pid = 0;
    std::uint32_t site = 0;
    int frame = no_frame;

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("pid", self.pid);
        visit("site", self.site);
        visit("frame", self.frame);
    }
};

}  // namespace gpumon
