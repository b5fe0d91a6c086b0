// What a feature is made of. features/feature_list.hpp lists the features, and
// docs/architecture.md shows how to add one.
#pragma once

#include <memory>

namespace gpumon {

struct document;
struct rank_placement;
struct run_facts;
struct summary;

// Combines one feature's results across the ranks of a job. It gets the ranks one at a time, so
// that a job of any size is reported in bounded memory.
class pool {
public:
    virtual ~pool() = default;
    virtual void merge(summary& job, const summary& rank, const rank_placement& place) = 0;
    // It is called after the last rank, in the order of the features' list.
    virtual void finish(summary& /*job*/) {}
};

// A feature derives from this, and declares anew the parts that it has.
struct feature {
    // The members of these two become members of `summary` and of `gpu_summary`, and their `fields`
    // become keys of the JSON report.
    struct results {
        static void fields(auto& /*self*/, auto /*visit*/) {}
    };
    struct gpu_results : results {};

    // Folds one recording's records into the results. It is defined in the feature's analyser.hpp,
    // can be copied, and has whichever of these it needs:
    //     explicit analyser(const run_facts&);
    //     void add(const Record&, const run_state&);      for each type of record that it wants
    //     void settle(micros until, const run_state&);    power is now known up to that time
    //     void finish(summary&, const run_state&) const;
    struct analyser {};

    static std::unique_ptr<pool> make_pool() { return nullptr; }

    // Adds the feature's sections to the report.
    static void describe(const summary& /*job*/, document& /*report*/) {}
};

}  // namespace gpumon
