// What a run came to. Its fields are the JSON report.
#pragma once

#include "analysis/findings/finding.hpp"
#include "features/kernels/results.hpp"
#include "model/run.hpp"
#include "pipeline/record_types.hpp"

namespace gpumon {

struct statistics {
    double min = 0;
    double mean = 0;  // weighted by time
    double max = 0;

    static void fields(auto& self, auto visit) {
        visit("min", self.min);
        visit("mean", self.mean);
        visit("max", self.max);
    }
};

// Keyed by the metric's name. A column with no reading is there, and absent.
using metric_statistics = named<std::optional<statistics>>;

inline std::optional<statistics> statistics_of(const metric_statistics& all, metric id) {
    for (const auto& [name, found] : all) {
        if (name == about(id).name) return found;
    }
    return std::nullopt;
}

struct energy_summary {
    std::optional<double> joules;
    std::optional<double> error_j;
    std::optional<std::string> method;
    bool partial = false;  // part of the run had no readings, and is not counted
    std::optional<double> counter_j;
    std::optional<std::string> remark;  // what the cross-check found, if that needs saying
};

struct gpu_summary {
    std::optional<std::string> host;
    int index = 0;
    std::optional<int> mig;
    std::optional<std::string> uuid;
    std::optional<std::string> name;
    energy_summary energy;
    metric_statistics metrics;
    named<double> throttle;  // for each reason that held, its share of the time
    std::optional<counter_summary> counters;
    // For sparklines, and not a field: a few metrics' means over equal slices of the run.
    std::vector<std::pair<metric, std::vector<std::optional<double>>>> trends = {};

    std::string label() const { return gpu_label(index, mig); }

    static void fields(auto& self, auto visit) {
        visit("host", self.host);
        visit("index", self.index);
        visit("mig", self.mig);
        visit("uuid", self.uuid);
        visit("name", self.name);
        visit("energy_j", self.energy.joules);
        visit("energy_error_j", self.energy.error_j);
        visit("energy_method", self.energy.method);
        visit("energy_partial", self.energy.partial);
        visit("energy_counter_j", self.energy.counter_j);
        visit("energy_remark", self.energy.remark);
        visit("metrics", self.metrics);
        visit("throttle", self.throttle);
        visit("counters", self.counters);
    }
};

// All the passes through regions of one name.
struct region_summary {
    std::string name;
    std::int64_t count = 0;
    std::int64_t unfinished = 0;  // of those, still open when their process or the run ended
    double time_s = 0;            // the sum over the passes
    double mean_s = 0;
    std::optional<double> deviation_s;
    double active_s = 0;  // in which at least one was open; the rest is of this time
    std::optional<double> energy_j;
    std::optional<double> energy_error_j;
    bool energy_partial = false;
    std::optional<double> mean_power_w;
    std::optional<int> gpu;  // the busiest, whose activity follows
    std::optional<double> util;
    std::optional<double> sm_active;
    std::optional<double> dram_active;
    bool activity_blurred = false;  // the passes are too short to tell it from their surroundings'
    std::optional<double> peak_memory_bytes;
    verdict judged;

    static void fields(auto& self, auto visit) {
        visit("name", self.name);
        visit("count", self.count);
        visit("unfinished", self.unfinished);
        visit("time_s", self.time_s);
        visit("mean_s", self.mean_s);
        visit("deviation_s", self.deviation_s);
        visit("active_s", self.active_s);
        visit("energy_j", self.energy_j);
        visit("energy_error_j", self.energy_error_j);
        visit("energy_partial", self.energy_partial);
        visit("mean_power_w", self.mean_power_w);
        visit("gpu", self.gpu);
        visit("util", self.util);
        visit("sm_active", self.sm_active);
        visit("dram_active", self.dram_active);
        visit("activity_blurred", self.activity_blurred);
        visit("peak_memory_bytes", self.peak_memory_bytes);
        verdict::fields(self.judged, visit);
    }
};

struct summary {
    int format = format_version;
    std::vector<std::string> command;
    std::optional<int> exit_code;
    std::optional<int> signal;
    bool timed_out = false;
    std::optional<bool> complete;  // absent where the input cannot tell
    micros elapsed{};
    std::optional<double> user_s;
    std::optional<double> system_s;
    std::optional<double> energy_j;
    std::optional<double> energy_error_j;
    bool energy_partial = false;
    std::vector<gpu_summary> gpus;
    metric_statistics host_metrics;
    std::vector<region_summary> regions;
    std::vector<std::string> last_regions;  // the last few names to begin, in order
    std::optional<trace_summary> trace;
    std::vector<message> messages;
    std::int64_t messages_omitted = 0;  // from the list above; the recording has them
    std::int64_t lost_marks = 0;
    verdict judged;
    std::vector<phase> phases;
    std::vector<event> events;

    static void fields(auto& self, auto visit) {
        visit("format", self.format);
        visit("command", self.command);
        visit("exit_code", self.exit_code);
        visit("signal", self.signal);
        visit("timed_out", self.timed_out);
        visit("complete", self.complete);
        visit("elapsed_s", self.elapsed);
        visit("user_s", self.user_s);
        visit("system_s", self.system_s);
        visit("energy_j", self.energy_j);
        visit("energy_error_j", self.energy_error_j);
        visit("energy_partial", self.energy_partial);
        visit("gpus", self.gpus);
        visit("host_metrics", self.host_metrics);
        visit("regions", self.regions);
        visit("last_regions", self.last_regions);
        visit("trace", self.trace);
        visit("messages", self.messages);
        visit("messages_omitted", self.messages_omitted);
        visit("lost_marks", self.lost_marks);
        verdict::fields(self.judged, visit);
        visit("phases", self.phases);
        visit("events", self.events);
    }
};

}  // namespace gpumon
