// The records of NCCL's collectives, which --explain and --trace follow.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text/json.hpp"
#include "inject/trace/collective_kind.hpp"
#include "model/record.hpp"

namespace gpumon {

// The calls that one process has made on one communicator so far. All of a process's communicators
// are recorded together, with one time.
struct communicator_count {
    static constexpr record_traits traits{.file = "communicators.jsonl",
                                          .at_size_limit = size_policy::drop_when_rows_thin,
                                          .is_retried = true};

    micros t{};
    int id = 0;  // within the recording
    int pid = 0;
    std::string hash;  // NCCL's, which is the same in all the communicator's ranks
    int rank = 0;      // within the communicator
    int size = 0;
    micros last_call{};       // the process's, on any communicator
    bool is_settled = false;  // the process had stopped calling NCCL, for now or for good
    bool has_graphs = false;  // the counts are then not those of the other ranks
    // These two are by the names in `collective_names`.
    named<std::int64_t> calls = {};
    named<double> bytes = {};
    std::vector<std::string> recent = {};  // the kinds of the last few collectives, in order
    double last_bytes = 0;
    bool is_retired = false;              // the process has closed it, and gone on to call others
    std::vector<int> recent_frames = {};  // the stack of each of `recent`, or -1 if it is unknown

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("id", self.id);
        visit("pid", self.pid);
        visit("hash", self.hash);
        visit("rank", self.rank);
        visit("size", self.size);
        visit("last_call_s", self.last_call);
        visit("settled", self.is_settled);
        visit("has_graphs", self.has_graphs);
        visit("calls", self.calls);
        visit("bytes", self.bytes);
        visit("recent", self.recent);
        visit("recent_frames", self.recent_frames);
        visit("last_bytes", self.last_bytes);
        visit("retired", self.is_retired);
    }
};

// One of NCCL's kernels. It runs from its rank's arrival until the data has been exchanged, so its
// time includes the wait for the last rank.
struct timed_collective {
    static constexpr record_traits traits{.file = "collectives.csv", .arrives = arrival::unordered};

    nanos begin{};
    nanos duration{};
    int gpu = 0;  // the GPU's index
    int pid = 0;
    collective_kind kind = collective_kind::other;
    // These three are 0 where only the kernel's name is known.
    int communicator = 0;      // a `communicator_count`'s id
    std::uint64_t number = 0;  // among the communicator's calls of this kind, from 1
    std::uint64_t bytes = 0;
    // The time in which the process's other kernels ran: beside this kernel, and since the end of
    // the collective before it.
    nanos overlap{};
    nanos computing{};
    // 1 if it lies outside the whole steps of its window. It then serves only to match other
    // ranks'.
    int is_at_edge = 0;

    nanos time() const { return begin; }
    bool is_possible() const {
        return begin >= nanos{} && overlap >= nanos{} && overlap <= duration &&
               computing >= nanos{};
    }

    static void fields(auto& self, auto visit) {
        using csv_rule::empty_if;
        visit("begin_ns", self.begin);
        visit("duration_ns", self.duration);
        visit("gpu", self.gpu);
        visit("pid", self.pid);
        visit("kind", self.kind, csv_rule::one_of{collective_names});
        visit("communicator", self.communicator, empty_if{self.communicator == 0});
        visit("number", self.number, empty_if{self.number == 0});
        visit("bytes", self.bytes, empty_if{self.bytes == 0});
        visit("overlap_ns", self.overlap);
        visit("computing_ns", self.computing);
        visit("at_edge", self.is_at_edge);
    }
};

}  // namespace gpumon
