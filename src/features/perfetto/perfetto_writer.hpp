// A run as a trace in Chrome's JSON format, which ui.perfetto.dev opens.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "features/summary.hpp"

namespace gpumon {

// It writes as the records come, so a trace can be far larger than memory.
class perfetto_writer {
public:
    using output = std::function<void(std::string_view)>;

    perfetto_writer(const run_facts& run, output write);

    void add(const power_sample& watts);
    void add(const row& sample);
    void add(const message& said);
    void add(const region_edge& edge);
    void add(const gpu_op_definition& defined);
    void add(const gpu_op_event& done);
    void add(const counter_sample& sample);
    // Adds the phases and the events, and ends the file.
    void finish(const summary& run);

private:
    struct counter {
        metric id;
        std::string opening;
        std::optional<double> last = {};
    };

    void name_process(std::size_t pid, const std::string& name);
    void begin_event(std::string_view opening, nanos t);
    void count(counter& track, micros t, std::optional<double> value);
    void instant(std::size_t pid, micros t, const char* category, const std::string& text);
    void span_edge(char edge, const char* category, std::uint64_t id, nanos t,
                   const std::string& name, const json::object& details = {});

    output write_;
    std::string pending_;
    std::vector<std::vector<counter>> counters_;  // by slot, and then the host's
    std::vector<counter> fine_power_;
    std::vector<std::array<counter, 4>> fine_counters_;
    std::map<int, std::size_t> pids_;  // by GPU index
    // The members that every event of an operation has, and those of its arguments.
    std::unordered_map<int, std::pair<std::string, std::string>> operations_;
    std::map<std::tuple<std::size_t, int, std::uint32_t>, std::size_t> streams_;
    std::unordered_map<std::uint64_t, std::string> open_;
    nanos last_edge_{};
};

}  // namespace gpumon
