// The catalogue of findings: each one's id, what it means, and the evidence that it rests on.
//
// A feature's rule decides whether a finding holds, and fills in its evidence. `finding_of` then
// gives it its words and its priority, so no analysis makes a sentence. docs/findings.md has the
// rules' thresholds, and a test holds its ids to these.
#pragma once

#include <algorithm>

#include "analysis/findings/behaviour.hpp"
#include "analysis/findings/cause.hpp"
#include "analysis/findings/finding.hpp"
#include "model/device.hpp"
#include "model/row.hpp"

namespace gpumon {

namespace finding_id {
// What limited a GPU. The evidence of each is `evidence::limit`.
constexpr const char* idle = "idle";                    // it did nothing
constexpr const char* host_bound = "host_bound";        // it paused between bursts of work
constexpr const char* pcie_bound = "pcie_bound";        // it waited for copies
constexpr const char* dram_bound = "dram_bound";        // its memory's bandwidth was used up
constexpr const char* few_sms = "few_sms";              // most of its SMs had nothing to do
constexpr const char* low_occupancy = "low_occupancy";  // its SMs held too few warps
constexpr const char* compute_bound = "compute_bound";  // an arithmetic pipe was full
// The others each have evidence of the same name.
constexpr const char* throttled = "throttled";
constexpr const char* imbalance = "imbalance";
constexpr const char* memory_growth = "memory_growth";
constexpr const char* memory_full = "memory_full";
constexpr const char* out_of_memory = "out_of_memory";
constexpr const char* shared_gpu = "shared_gpu";
constexpr const char* launch_bound = "launch_bound";
constexpr const char* pageable_copies = "pageable_copies";
constexpr const char* page_thrashing = "page_thrashing";
constexpr const char* no_tensor_cores = "no_tensor_cores";
constexpr const char* unaligned_products = "unaligned_products";
constexpr const char* unfused_kernels = "unfused_kernels";
constexpr const char* layout_changes = "layout_changes";
constexpr const char* kernel_bound = "kernel_bound";
constexpr const char* straggler = "straggler";
constexpr const char* hang = "hang";
constexpr const char* rank_failed = "rank_failed";
}  // namespace finding_id

// This stands in for an id where the readings cannot tell what the limit was.
constexpr const char* undecided_id = "undecided";
const char* finding_id_of(behaviour kind);

// In each, `gpus` are indices, and `share` is of the time.
namespace evidence {

// One behaviour of one GPU, or of several alike.
struct limit {
    behaviour kind;
    const device& first_gpu;
    std::vector<int> gpus;
    double share;
    double seconds;  // summed over the GPUs
    readings means;  // in that time
    double busy;     // the share of that time in which anything ran
    bool is_of_whole_run;
    bool has_busier_peer;     // another GPU kept far more of its SMs at work
    loop_time of;             // the time of which `share` is a share
    bool has_stacks = false;  // the run's idle time has been put on lines
};

// GPUs were idle while the thread that feeds them ran one line. Its id is `host_bound`.
struct stall {
    // The line at which the workers that the thread waited for spent most of their time.
    struct busiest_worker {
        source_location place;
        std::string doing;
        double share;
    };

    source_location place;
    std::string function;
    int other_lines = 0;  // that the same change would mend
    std::optional<cause> why = {};
    std::string via = {};
    bool is_blocked = false;
    std::optional<std::int64_t> pauses = {};
    std::optional<busiest_worker> workers = {};
    std::vector<int> gpus = {};
    double seconds = 0;       // on each GPU
    double autotuning_s = 0;  // further time, in which it ran only a compiler's trial kernels
    bool is_lower_bound = false;
    std::optional<double> joules = {};
    std::optional<double> steps = {};  // in the loop
    bool is_from_windows = false;
    bool is_partly_in_via = false;
};

// The next four rest on the windows of --explain. In each, `seconds` and `steps` are over the
// loop.

// Host work on several lines kept GPUs idle, each too briefly for a finding. Its id is
// `host_bound`.
struct scattered_stalls {
    std::vector<int> gpus = {};
    double seconds = 0;
    std::optional<double> steps;
    std::vector<source_location> places = {};  // the worst first
    bool is_remainder = false;                 // other lines have findings of their own
};

// GPUs ran out of work because the host kept waiting for them. Its id is `host_bound`.
struct synchronisations {
    std::vector<int> gpus;
    double seconds = 0;
    std::optional<double> steps;
    std::vector<source_location> places = {};  // the worst first
    std::string via;                           // at that one, as is the next
    std::optional<double> calls_per_step;
};

// The host could not launch work as fast as the GPUs did it. Its id is `launch_bound`.
struct launch_overhead {
    std::vector<int> gpus;
    double seconds = 0;
    std::optional<double> steps;
    double launches = 0;
    double busy_s = 0;
    bool uses_graphs = false;
    std::optional<source_location> place = {};
};

// No kernel ran during copies from or to pageable memory. Its id is `pageable_copies`.
struct blocking_copies {
    std::vector<int> gpus;
    double seconds = 0;
    std::optional<double> steps;
    std::optional<source_location> place = {};
};

// GPUs were idle in stalls that stack samples cannot place. Its id is `host_bound`.
struct unplaced_stalls {
    std::vector<int> gpus;
    double seconds = 0;
    double launching_s = 0;     // the feeder's time in code that launches work
    bool is_remainder = false;  // other stalls have been placed
    bool is_from_windows = false;
    bool lacks_profiled_stacks = false;  // it is from a profile that has none
};

// Start-up or shutdown took long. Its id is `idle`.
struct outer_time {
    bool is_startup;
    std::vector<int> gpus;
    double seconds;
    double run_s;
    std::optional<double> joules;
    std::optional<stall> longest;
};

// The clock was held down while the GPUs had work.
struct throttled {
    std::vector<int> gpus;
    double share;
    std::string_view reason;
    std::optional<double> clock_mhz;
    double free_clock_mhz;  // what the clock would have been; 0 if that is unknown
    double loop_share;
    loop_time of;
};

// Some GPUs had much less to do than the busiest.
struct imbalance {
    std::vector<int> gpus;
    metric measure;
    double load;
    int busiest_gpu;
    double busiest_load;
};

// The memory in use kept rising. The figures are those of `worst_gpu`.
struct memory_growth {
    std::vector<int> gpus;
    int worst_gpu = 0;
    double from_bytes = 0;
    double to_bytes = 0;
    double seconds = 1;
    std::optional<double> free_bytes = {};  // at the peak, unless the card was full

    double bytes_per_s() const { return (to_bytes - from_bytes) / seconds; }
};

// Nearly all the memory was in use. The figures are those of `worst_gpu`.
struct memory_full {
    std::vector<int> gpus;
    int worst_gpu = 0;
    std::optional<double> share = {};
    double peak_bytes = 0;
    double usable_bytes = 0;
    bool was_freed_before_failure = false;
};

// The live data that --memory follows kept rising. Its id is `memory_growth`.
struct live_growth {
    int gpu = 0;
    double from_bytes = 0;
    double to_bytes = 0;
    double seconds = 1;
    std::optional<source_location> place = {};  // the line whose data grew most
    double place_share = 0;                     // of the growth
    std::optional<double> room_bytes = {};      // at the peak

    double bytes_per_s() const { return (to_bytes - from_bytes) / seconds; }
};

// An allocation failed, and the job was not seen to go on.
struct out_of_memory {
    enum class kind : std::uint8_t {
        huge_request,
        leak,
        fragmentation,
        cached_by_pool,
        other_process,
        limit,
        too_much,
        unclear,
    };
    static constexpr std::array names = {"huge_request",   "leak",          "fragmentation",
                                         "cached_by_pool", "other_process", "limit",
                                         "too_much",       "unclear"};

    kind why;
    int gpu;
    double request_bytes;
    std::optional<source_location> place;
    std::string by;         // the framework or library; empty for the program itself
    double capacity_bytes;  // 0 if unknown
    double free_bytes;
    double culprit_bytes;  // what is blamed: the cache, the other processes, the live data
    bool is_fatal;
    std::optional<live_growth> leak = {};
    std::optional<source_location> largest_holder = {};
    double largest_holder_bytes = 0;
    std::optional<int> rank = {};  // whose request it was, in a recording of several
};

// Processes outside the job used its GPUs.
struct shared_gpu {
    std::vector<int> gpus;
    std::vector<int> pids;
};

// Short ops were each followed by a short gap.
struct launch_bound {
    std::vector<int> gpus;
    double share = 0;
    double launches = 0;
    double busy_s = 0;
    double idle_s = 0;
};

// Copies from or to memory that is not pinned took long.
struct pageable_copies {
    std::vector<int> gpus;
    double share;
    double bytes;
    double seconds;
};

// Managed memory moved back and forth.
struct page_thrashing {
    std::vector<int> gpus;
    double share;
    double to_device_bytes;
    double to_host_bytes;
    double gpu_faults;
    double cpu_faults;
    double reports;  // of thrashing, from the driver
    bool is_only_likely;
};

// Some of the loop's kernels. Their times are on each GPU.
struct kernel_group {
    std::vector<int> gpus;
    double seconds = 0;
    named<double> longest = {};  // a few of their short names, and those kernels' times
};
// Matrix products ran on the FP32 pipe.
struct no_tensor_cores : kernel_group {};
// cuBLAS fell back on slow kernels, because the rows of a matrix were not aligned to 16 bytes.
struct unaligned_products : kernel_group {};
// A framework launched a kernel for each cast and elementwise operator.
struct unfused_kernels : kernel_group {
    bool are_cupys = false;
    bool are_fp64 = false;
    bool are_tiny = false;  // so that their time is mostly that of starting and ending
};
// cuDNN converted between NCHW and NHWC.
struct layout_changes : kernel_group {};

// One kernel took much of the loop, and had a clear limit. Its id is that of the behaviour.
struct limited_kernel {
    behaviour kind;
    std::vector<int> gpus;
    std::string name;
    double seconds;
    std::string limit;                 // in words
    std::optional<double> unit_share;  // of the peak, if a unit was the limit
    double blocks;
    double warps;
    std::optional<int> sm_count;
    bool is_measured;  // by counters, and not only by its shape
    bool is_library;   // so the user does not choose its shape
};

// What the loop's kernels were.
struct kernel_bound {
    // A class, or one of the user's own kernels.
    struct part {
        std::string name;
        double seconds = 0;
        std::string limit = {};  // in words; empty if unknown
    };

    std::vector<int> gpus;
    double seconds;
    std::vector<part> parts = {};
    bool communicates_much = false;
    bool suggests_explain = false;
};

// One GPU or rank differs from the median of the others. Where it is known that the others wait for
// it, and for a hang, the evidence is in rank_evidence.hpp.
struct straggler {
    enum class sign : std::uint8_t { low_clock, most_active, least_active, last_to_end };

    sign kind;
    std::string who;
    double value;
    double usual;
};

// Some ranks failed. The rest is about the first of them.
struct rank_failed {
    std::size_t failed_count;
    std::size_t rank_count;
    std::string who;
    std::string file;
    double t_s;
    bool breaks_off;  // its recording has no end
};

}  // namespace evidence

// A limit that has `undecided_id` is no finding, and only its text counts.
finding finding_of(const evidence::limit& seen);
finding finding_of(const evidence::stall& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::unplaced_stalls& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::scattered_stalls& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::synchronisations& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::launch_overhead& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::blocking_copies& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::outer_time& seen);
finding finding_of(const evidence::throttled& seen);
finding finding_of(const evidence::imbalance& seen);
finding finding_of(const evidence::memory_growth& seen);
finding finding_of(const evidence::memory_full& seen);
finding finding_of(const evidence::live_growth& seen);
finding finding_of(const evidence::out_of_memory& seen);
finding finding_of(const evidence::shared_gpu& seen);
finding finding_of(const evidence::launch_bound& seen);
finding finding_of(const evidence::pageable_copies& seen);
finding finding_of(const evidence::page_thrashing& seen);
finding finding_of(const evidence::no_tensor_cores& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::unaligned_products& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::unfused_kernels& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::layout_changes& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::limited_kernel& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::kernel_bound& seen, const evidence::loop_time& loop);
finding finding_of(const evidence::straggler& seen);
finding finding_of(const evidence::rank_failed& seen);

// A stall's gain is measured, and what a change to the kernels would win is a guess. So a stall of
// a twentieth of the loop already ranks above memory- or compute-bound kernels.
inline double priority_of_stall(double share) { return std::min(10 * share, 0.45 + 0.55 * share); }

// A finding that several ranks have, given once, in the words of the rank where it was worst.
finding finding_of_job(finding worst, const std::string& rank, std::size_t gpu_count,
                       std::size_t job_gpu_count);

// What is said where no finding can be given.
namespace undecided {
std::string too_few_readings();
std::string no_lasting_limit();
std::string passes_too_short();
std::string selection_too_short();
std::string traced_graphs();
std::string rows_cover_only(double share);
std::string omitted(std::size_t count);
std::string in_rank(const std::string& rank, const std::string& text);
}  // namespace undecided

}  // namespace gpumon
