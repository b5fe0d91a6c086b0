// The one interface between a source and the sampler: a source is a list of queries.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/os/clock.hpp"
#include "pipeline/batch.hpp"

namespace gpumon {

struct failure {
    enum class kind : std::uint8_t {
        unsupported,  // it will never work here
        refused,      // not allowed, or not knowable just now: no fault
        error,
        gpu_lost,
    };
    kind what = kind::error;
    std::string reason;
};

// What one run of a query found. The sampler checks every value.
struct answer {
    instant asked;
    bool is_last = false;  // the run is over

    std::vector<std::pair<metric, double>> values;
    std::vector<std::pair<metric, failure>> missing;
    std::vector<std::pair<micros, double>> power_w;  // on the monotonic clock
    std::optional<double> energy_j;
    // Any other records of the GPU, on the monotonic clock. The sampler fills in their slot.
    batch records;
    std::vector<event> events;      // the sampler fills in their time
    std::optional<failure> failed;  // the query as a whole

    void put(metric id, double value) { values.emplace_back(id, value); }
    void reset(const instant& now, bool last) {
        asked = now;
        is_last = last;
        values.clear();
        missing.clear();
        power_w.clear();
        energy_j.reset();
        records.clear();
        events.clear();
        failed.reset();
    }
};

// Queries of one lane share a thread, since waking one costs more than most queries do.
enum class lane : std::uint8_t {
    tick,        // microseconds: run just before a row is taken
    background,  // up to a millisecond or two
    blocking,    // tens of milliseconds
    own,         // a large share of a core: a thread to itself
};

struct query {
    std::string name;  // for users: "temperature"
    metric_set metrics;
    gpumon::lane lane = lane::tick;
    micros period{};
    // Must own what it uses: a call that hangs outlives the sampler.
    std::function<void(answer&)> read;
    // Run once before the job to learn what is supported, where `read` will not do for that.
    std::function<void(answer&)> try_out = {};
    micros min_gap = {};  // from the end of one run to the start of the next
    bool runs_at_end = false;
    // Stands in for the first two periods, which may be all that a short job lasts.
    std::optional<micros> first_period = {};
};

}  // namespace gpumon
