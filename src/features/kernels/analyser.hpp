// Folds a trace, or the digests of windows, into its summary, in memory that does not grow with the
// run's length.
#pragma once

#include <map>

#include "analysis/name_budget.hpp"
#include "features/kernels/edge_windows.hpp"
#include "features/kernels/idle_gaps.hpp"
#include "features/kernels/op_tally.hpp"
#include "features/kernels/work_history.hpp"
#include "features/run_state.hpp"

namespace gpumon {

struct step_view;

class kernels_feature::analyser {
public:
    explicit analyser(const run_facts& facts);

    void add(const gpu_op_definition& definition, const run_state& state);
    // An op that has no definition is counted as lost.
    void add(const gpu_op_event& op, const run_state& state);
    // A run that also has a full trace has these ops twice, and the digests are then ignored.
    void add(const window_digest& digest, const run_state& state);
    void add(const window_counters& fitted, const run_state& state);
    void add(const row& sample, const run_state& state);
    void finish(summary& run, const run_state& state) const;

private:
    struct known_op {
        gpu_op_definition definition;
        bool is_kernel = false;
        kernel_traits traits = {};
        op_tally traced = {};
    };
    // What windows showed. Ops are keyed by their places in `ops_`.
    struct window_tallies {
        std::map<std::size_t, op_tally> ops;
        std::map<std::size_t, kernel_counters> counters;
        std::map<int, gap_summary> gaps;  // by the GPU's index
    };

    // An op's type, name and host memory. Builds of one kernel have the same key.
    using op_key = std::tuple<std::string, std::string, std::optional<std::string>>;
    // The tracer knows about twenty kinds of copy, fill and paging.
    static constexpr std::size_t max_other_ops = 64;

    static op_key key_of(const gpu_op_definition& definition);
    std::size_t place_of(const gpu_op_definition& definition);
    // Null if the op has no definition.
    known_op* find_op(int id);
    std::optional<int> sm_count_of(int gpu) const;
    void tally(const window_digest& digest, window_tallies& into) const;
    void tally(const window_counters& fitted, window_tallies& into) const;
    window_tallies tallies_of_loop(const summary& run) const;
    void label_ops(step_view& steps) const;

    std::vector<known_op> ops_;
    std::map<int, std::size_t> places_;  // in `ops_`, by the op's id
    std::map<op_key, std::size_t> places_by_key_;
    name_budget kernel_names_{max_distinct_ops};
    name_budget other_names_{max_other_ops};
    std::int64_t undefined_ = 0;
    bool has_trace_ = false;

    idle_gaps gaps_;
    edge_windows<window_digest> edge_digests_;
    edge_windows<window_counters> edge_counters_;
    window_tallies inner_windows_;
    work_history work_;
    std::map<int, int> sm_counts_;     // by the GPU's index
    std::vector<pipe_history> pipes_;  // by slot; empty if no card's pipes are known
};

}  // namespace gpumon
