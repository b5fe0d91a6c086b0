// Folds the recordings of a job's ranks into one summary, one recording at a time.
#pragma once

#include <map>

#include "features/ranks/job_summary.hpp"

namespace gpumon {

// The stretches of the job's time in which something has been recorded.
class coverage {
public:
    void add(micros from, micros to);
    bool has(micros t) const;
    // Of the time from `from` to `to`, the share that it lacks.
    double share_lacking(micros from, micros to) const;

private:
    std::vector<std::pair<micros, micros>> spans_;  // apart from each other
};

// What one recording adds: of each GPU, the time that no earlier one covers.
class fresh_part {
public:
    void add(const row& sample);

private:
    friend class merger;

    struct gpu_part {
        std::string key;
        std::string power_key;  // two dies can share a sensor
        coverage covered;
        coverage power_covered;
        bool has_sm_activity = false;
        double all_watts = 0;  // summed over the rows
        double fresh_watts = 0;
        load_strip strip = {};
    };

    rank_summary rank_;
    std::vector<gpu_part> gpus_;
};

class merger {
public:
    // Play a recording into what `begin` gives, and then `add` that with its summary. Where two
    // overlap the first counts, so those with missing readings should come last.
    fresh_part begin(rank_summary rank, const run_facts& facts) const;
    void add(fresh_part part, const summary& run);
    void remark(std::string text);

    // `expected_ranks` is the launch's size.
    job_summary finish(int expected_ranks) &&;

private:
    struct shared_finding {
        finding example;
        std::string where;
        std::set<std::string> gpus;
    };

    bool add_gpu(const fresh_part::gpu_part& part, const rank_summary& rank,
                 const gpu_summary& gpu);
    void add_regions(const summary& run, bool has_own_gpus);
    void add_findings(const fresh_part& part, const summary& run);
    void add_notes(const rank_summary& rank, const summary& run);
    void settle_energy();

    job_summary job_;
    std::map<std::string, job_gpu> gpus_;
    std::map<std::string, energy_summary> energies_;  // by power key
    std::map<std::string, std::string> power_keys_;   // by key
    std::map<std::string, coverage> covered_;         // by either
    std::map<std::string, region_summary> regions_;
    std::set<std::string> without_energy_;  // of those
    std::map<std::string, shared_finding> findings_;
};

}  // namespace gpumon
