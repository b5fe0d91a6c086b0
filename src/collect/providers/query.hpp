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

enum class failure_kind : std::uint8_t {
    unsupported,  // The query will never work on this machine.
    // The reading is not allowed, or cannot be known just now. This is not a fault.
    refused,
    error,
    gpu_lost,
};

struct failure {
    failure_kind kind = failure_kind::error;
    std::string reason;
};

// What one run of a query found. The sampler checks every value.
struct answer {
    instant asked;
    bool is_last = false;  // The job is over, and this is the query's final run.

    std::vector<std::pair<metric, double>> values;
    // If the values are means, how long before `asked` their window may have begun.
    micros reaches_back{};
    std::vector<std::pair<metric, failure>> missing;
    std::vector<std::pair<micros, double>> power_w;  // on the monotonic clock
    std::optional<double> energy_j;
    // Any other records of the GPU, on the monotonic clock. The sampler fills in their slot. Most
    // answers have none, and even an empty batch costs more to go through than a sensor does.
    std::optional<batch> records;
    std::vector<event> events;      // The sampler fills in their time.
    std::optional<failure> failed;  // why the whole query failed

    void put(metric id, double value) { values.emplace_back(id, value); }
    void add(auto record) { (records ? *records : records.emplace()).add(std::move(record)); }
    void reset(const instant& now, bool last) {
        asked = now;
        is_last = last;
        values.clear();
        reaches_back = {};
        missing.clear();
        power_w.clear();
        energy_j.reset();
        records.reset();
        events.clear();
        failed.reset();
    }
};

// How long a query takes. The queries of one class share a thread, because waking a thread costs
// more than most queries do.
enum class cost_class : std::uint8_t {
    tick,        // microseconds, so it runs just before a row is taken
    background,  // up to a millisecond or two
    blocking,    // tens of milliseconds
    own,         // a large share of a core, so it gets a thread to itself
};

struct query {
    std::string name;  // for users: "temperature"
    metric_set metrics;
    cost_class cost = cost_class::tick;
    micros period{};
    // This function must own all that it uses, because a call that hangs outlives the sampler.
    std::function<void(answer&)> read;
    // This runs once before the job to learn what is supported. If it is empty, `read` is run
    // instead.
    std::function<void(answer&)> probe = {};
    micros min_gap = {};  // from the end of one run to the start of the next
    bool runs_at_end = false;
    // The period to use for the first two periods of the run, which may be all that a short job
    // lasts.
    std::optional<micros> first_period = {};
};

}  // namespace gpumon
