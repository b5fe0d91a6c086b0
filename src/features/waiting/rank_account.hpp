// What is kept of one rank for comparing it with the others. Its size is bounded, to about 200 kB,
// so that a thousand fit in memory together. Its times are its recording's, unless a function says
// otherwise.
#pragma once

#include <map>
#include <memory>

#include "analysis/interval_set.hpp"
#include "analysis/time_slots.hpp"
#include "features/collectives/records.hpp"
#include "features/waiting/rank_place.hpp"

namespace gpumon {

// What the main thread's samples show of a stretch of time. Places go by their numbers.
struct host_slot {
    std::vector<std::pair<int, double>> place_s;
    double samples = 0;

    void add(int place, double seconds);
    void merge(const host_slot& other);
    double seconds() const;
};

struct collective_time {
    double calls = 0;
    double time_s = 0;
    double overlap_s = 0;
};

// What the trace shows of a stretch of time.
struct device_slot {
    std::array<collective_time, collective_names.size()> kinds{};
    double computing_s = 0;
    double observed_s = 0;  // by the windows of --explain

    void merge(const device_slot& other);
    double exposed_s() const;
};

// The main thread was at one line all this time. A dump's stay has no length.
struct rank_stay {
    micros begin{};
    micros end{};
    int place = 0;
};

// The sums of the times at which a region's passes began and ended. Ranks that make the same passes
// can be compared by these alone: the difference of two sums is the sum of the differences.
struct pass_sums {
    std::int64_t count = 0;
    double begins_s = 0;
    double ends_s = 0;
};

// Ranks may end a pass or two apart, so the sums are also kept after every `stride` passes.
struct region_passes {
    pass_sums first;
    pass_sums all;
    std::int64_t stride = 1;
    std::vector<pass_sums> marks;

    void add(double begin_s, double end_s);
    // Nothing unless `count` is that of all the passes, or a multiple of `stride`.
    std::optional<pass_sums> after(std::int64_t count) const;
    double seconds() const { return all.ends_s - all.begins_s; }
};

// A `timed_collective` that can be matched with other ranks'.
struct numbered_call {
    std::uint32_t number;
    int communicator;
    float t_s;
    float time_s;
    float overlap_s;
    float bytes;
    collective_kind kind;
};

struct rank_gpu {
    int index = 0;
    std::string key;  // the same for ranks that share it
    std::optional<std::string> name;
    std::optional<double> util;  // in the loop
    std::optional<double> sm_clock;
};

struct rank_account {
    static constexpr std::chrono::milliseconds first_slot_width{100};
    static constexpr std::size_t max_slots = 128;

    int rank = 0;
    std::optional<std::string> host;
    std::optional<int> pid;
    std::optional<rank_gpu> gpu;
    bool uses_gpu = false;
    bool communicates = false;

    micros start{};  // of its recording, on the job's time axis
    micros recorded_until{};
    bool is_open_ended = false;  // its recording has no end: it still runs, or its node died
    bool has_failed = false;
    std::optional<time_interval> loop;
    std::optional<micros> ended;  // if that is known
    std::vector<micros> alarms;   // its recording's last few stalls, dumps and timeout

    std::shared_ptr<const std::vector<rank_place>> places;
    time_slots<host_slot> host_time{first_slot_width, max_slots};
    // The first and last sample in which it waited, and its last of all.
    std::optional<time_interval> waits;
    std::optional<micros> last_sample;
    std::vector<rank_stay> stays;  // the latest, and before them only long ones
    std::vector<rank_stay> dumps;
    std::map<std::string, region_passes> regions;

    time_slots<device_slot> device_time{first_slot_width, max_slots};
    std::optional<micros> traced_until;  // if the whole run was traced
    std::vector<numbered_call> calls;    // a sample, which is the same in every rank
    // The records of its communicators: a few that are settled, and the latest.
    std::vector<std::vector<communicator_count>> counts;
    std::map<int, int>
        places_of_calls;  // by the frames in `counts`, if they are in the user's code

    const rank_place& place(int number) const {
        return places->at(static_cast<std::size_t>(number));
    }
    // "rank 3 on n1"
    std::string name() const;

    // For these, `span` is on the job's time axis.
    host_slot host_during(time_interval span) const;
    device_slot device_during(time_interval span) const;
};

using rank_accounts = std::vector<const rank_account*>;  // in the order of their ranks

}  // namespace gpumon
