// What the recordings of one job's ranks came to together.
#pragma once

#include <set>

#include "features/ranks/load_strip.hpp"
#include "features/summary.hpp"

namespace gpumon {

struct rank_summary {
    std::string file;
    std::optional<std::string> host;
    std::optional<int> rank;
    micros start{};  // on the job's axis
    micros elapsed{};
    std::optional<int> exit_code;
    std::optional<int> signal;
    bool timed_out = false;
    std::optional<bool> complete;
    // These two are not fields.
    std::vector<std::string> command;
    named<double> region_s;  // of its longest few

    micros end() const { return start + elapsed; }
    bool failed() const { return timed_out || signal || exit_code.value_or(0) != 0; }
    // "rank 3 on n1"
    std::string name() const;

    static void fields(auto& self, auto visit) {
        visit("file", self.file);
        visit("host", self.host);
        visit("rank", self.rank);
        visit("start_s", self.start);
        visit("elapsed_s", self.elapsed);
        visit("exit_code", self.exit_code);
        visit("signal", self.signal);
        visit("timed_out", self.timed_out);
        visit("complete", self.complete);
    }
};

struct job_gpu {
    gpu_summary totals;
    std::set<int> recorded_by;  // ranks
    std::set<int> used_by;      // those that held memory on it
    double seconds = 0;
    load_strip strip = {};

    // SM activity, or else utilisation.
    std::optional<double> load() const;
    std::optional<double> mean(metric id) const;
    // "n1 GPU 2 (rank 6)"
    std::string name() const;
};

// Its fields are those of one run's JSON report, and a few more.
struct job_summary {
    summary whole;
    std::vector<rank_summary> ranks;
    std::vector<int> missing_ranks;
    std::string clock;             // how they were aligned
    bool may_count_twice = false;  // some GPUs have no UUID
    // These two are not fields. `whole.gpus` has the totals.
    std::vector<job_gpu> gpus;
    std::size_t host_count = 0;

    // Those that stand out from the rest come first.
    std::vector<const job_gpu*> most_unusual(std::size_t count) const;

    static void fields(auto& self, auto visit) {
        summary::fields(self.whole, visit);
        visit("ranks", self.ranks);
        visit("missing_ranks", self.missing_ranks);
        visit("clock", self.clock);
        visit("may_count_twice", self.may_count_twice);
    }
};

// Of each rank, the recording that began last: a requeued job has several.
std::vector<const rank_summary*> last_tries(const std::vector<rank_summary>& ranks);

// "rank 3", "ranks 0-3 and 6"
std::string ranks_text(const std::vector<int>& ranks);

}  // namespace gpumon
