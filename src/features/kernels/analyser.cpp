#include "features/kernels/analyser.hpp"

#include "analysis/activity_readings.hpp"
#include "features/explain/step_view.hpp"
#include "features/explain/window_history.hpp"
#include "features/kernels/classes.hpp"
#include "features/kernels/kernel_findings.hpp"
#include "features/kernels/loop_work.hpp"
#include "features/kernels/trace_findings.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

time_interval span_of(const auto& window) { return {window.t, window.t + window.duration}; }

}  // namespace

kernels_feature::analyser::analyser(const run_facts& facts) {
    for (const device& gpu : facts.gpus) {
        // An op names its card, and not the MIG slice that ran it.
        if (gpu.sm_count && !gpu.mig && !gpu.is_divided) sm_counts_[gpu.index] = *gpu.sm_count;
        if (has_known_pipes(gpu)) pipes_.resize(facts.gpus.size());
    }
}

kernels_feature::analyser::op_key kernels_feature::analyser::key_of(
    const gpu_op_definition& definition) {
    return {definition.type, definition.name, definition.host_memory};
}

// An op for whose name there is no room shares the tally of the further ops of its type.
std::size_t kernels_feature::analyser::place_of(const gpu_op_definition& definition) {
    if (const auto known = places_by_key_.find(key_of(definition)); known != places_by_key_.end())
        return known->second;
    gpu_op_definition kept = definition;
    if (kept.type == gpu_op_type::kernel) {
        if (kept.name != further_kernels && !kernel_names_.take(kept.name))
            kept = {.type = gpu_op_type::kernel, .name = further_kernels};
    } else if (!other_names_.take(kept.type + kept.name + kept.host_memory.value_or(""))) {
        const bool is_paging = kept.type == gpu_op_type::paging;
        kept = {.type = is_paging ? gpu_op_type::paging : gpu_op_type::copy,
                .name = "(further kinds)"};
    }
    const auto [entry, is_new] = places_by_key_.try_emplace(key_of(kept), ops_.size());
    if (!is_new) return entry->second;
    const bool is_kernel = kept.type == gpu_op_type::kernel;
    kernel_traits traits = is_kernel ? traits_of_kernel(kept.name) : kernel_traits{};
    ops_.push_back({std::move(kept), is_kernel, std::move(traits)});
    return entry->second;
}

kernels_feature::analyser::known_op* kernels_feature::analyser::find_op(int id) {
    const auto place = places_.find(id);
    return place != places_.end() ? &ops_[place->second] : nullptr;
}

std::optional<int> kernels_feature::analyser::sm_count_of(int gpu) const {
    const auto found = sm_counts_.find(gpu);
    return found != sm_counts_.end() ? std::optional(found->second) : std::nullopt;
}

void kernels_feature::analyser::add(const gpu_op_definition& definition,
                                    const run_state& /*state*/) {
    places_[definition.id] = place_of(definition);
}

void kernels_feature::analyser::add(const gpu_op_event& op, const run_state& state) {
    known_op* known = find_op(op.op);
    if (known == nullptr) {
        ++undefined_;
        return;
    }
    has_trace_ = true;
    known->traced.add(op, sm_count_of(op.gpu));
    if (!op.is_timed() || known->definition.type == gpu_op_type::paging) return;
    gaps_.add(op, state.left_out_before(op.begin));
    if (known->is_kernel) work_.add_traced({op.begin, op.end()}, known->traits);
}

void kernels_feature::analyser::add(const window_digest& digest, const run_state& /*state*/) {
    work_mix mix;
    for (const op_total& total : digest.ops) {
        const known_op* known = find_op(total.op);
        if (known != nullptr && known->is_kernel) mix.add(known->traits, total.time_s);
    }
    work_.add_window(span_of(digest), mix);
    const auto inner = edge_digests_.add({.t = digest.t,
                                          .duration = digest.duration,
                                          .gpu = digest.gpu,
                                          .kernels_s = digest.kernels_s,
                                          .communication_s = digest.communication_s,
                                          .copies_s = digest.copies_s,
                                          .gaps = digest.gaps,
                                          .ops = digest.ops});
    if (inner) tally(*inner, inner_windows_);
}

void kernels_feature::analyser::add(const window_counters& fitted, const run_state& state) {
    for (std::size_t slot = 0; slot < pipes_.size() && fitted.sm_clock_mhz; ++slot) {
        if (state.facts().gpus[slot].index == fitted.gpu)
            pipes_[slot].add_counted_clock(*fitted.sm_clock_mhz, span_of(fitted));
    }
    if (const auto inner = edge_counters_.add(fitted)) tally(*inner, inner_windows_);
}

void kernels_feature::analyser::tally(const window_digest& digest, window_tallies& into) const {
    const int gpu = digest.gpu.value_or(gpu_op_event::no_gpu);
    for (const op_total& total : digest.ops) {
        if (const auto place = places_.find(total.op); place != places_.end())
            into.ops[place->second].add(total, span_of(digest), sm_count_of(gpu));
    }
    gap_summary& gaps = into.gaps[gpu];
    const double busy_s = digest.kernels_s + digest.communication_s + digest.copies_s;
    gaps.gpu = digest.gpu;
    gaps.busy_s += busy_s;
    gaps.idle_s += std::max(to_seconds(digest.duration) - busy_s, 0.0);
    gaps.gaps += std::clamp<std::int64_t>(digest.gaps, 0, INT32_MAX);
}

void kernels_feature::analyser::tally(const window_counters& fitted, window_tallies& into) const {
    for (const op_unit_shares& each : fitted.ops) {
        if (const auto place = places_.find(each.op); place != places_.end())
            into.counters[place->second].add(each);
    }
}

// If no window lies in the loop, they all count.
kernels_feature::analyser::window_tallies kernels_feature::analyser::tallies_of_loop(
    const summary& run) const {
    const auto is_in_loop = [&](const auto& window) {
        return is_mostly_in(span_of(window), run.steady->interval());
    };
    const bool takes_all =
        has_trace_ || run.is_profile || !run.steady ||
        (inner_windows_.gaps.empty() && std::ranges::none_of(edge_digests_.held(), is_in_loop));
    window_tallies all = inner_windows_;
    const auto tally_held = [&](const auto& edges) {
        for (const auto& window : edges.held()) {
            if (takes_all || is_in_loop(window)) tally(window, all);
        }
    };
    tally_held(edge_digests_);
    tally_held(edge_counters_);
    return all;
}

void kernels_feature::analyser::add(const row& sample, const run_state& state) {
    const nanos end = sample.t - activity_lag;
    for (std::size_t slot = 0; slot < std::min(pipes_.size(), sample.gpus.size()); ++slot)
        pipes_[slot].add(sample.gpus[slot], {end - state.since_last_row(), end});
}

void kernels_feature::analyser::label_ops(step_view& steps) const {
    for (auto& [id, label] : steps.ops) {
        const auto place = places_.find(id);
        if (place == places_.end()) continue;
        const known_op& op = ops_[place->second];
        label = op.is_kernel ? step_view::op_label{op.traits.short_name,
                                                   std::string(name_of(op.traits.kind))}
                             : step_view::op_label{op.definition.name, time_kind::copies};
    }
}

void kernels_feature::analyser::finish(summary& run, const run_state& state) const {
    const std::int64_t lost = state.end().lost_activities + undefined_;
    if (ops_.empty() && lost == 0) return;
    window_tallies windows = tallies_of_loop(run);
    trace_summary& all = run.trace.emplace(
        trace_summary{.lost = lost, .is_from_windows = !has_trace_ && !windows.gaps.empty()});
    for (std::size_t place = 0; place < ops_.size(); ++place) {
        const known_op& op = ops_[place];
        const op_tally& tally = has_trace_ ? op.traced : windows.ops[place];
        if (tally.count() == 0) continue;
        if (op.is_kernel) {
            kernel_summary& kernel = all.kernels.emplace_back(tally.as_kernel(op.definition));
            kernel.traits = op.traits;
            windows.counters[place].describe(kernel);
        } else if (op.definition.type == gpu_op_type::paging) {
            tally.add_to_paging(op.definition, all.managed_memory ? *all.managed_memory
                                                                  : all.managed_memory.emplace());
        } else {
            all.copies.push_back(tally.as_copy(op.definition));
        }
    }
    if (run.drawn_steps) label_ops(*run.drawn_steps);
    all.sort_by_time();
    if (all.is_from_windows) {
        for (const auto& [gpu, gaps] : windows.gaps) all.gaps.push_back(gaps);
    } else {
        all.gaps = idle_gaps(gaps_).finish();
    }
    classify_trace(all);
    scale_to_loop(run, work_);
    add_arithmetic(run, work_, pipes_, state.facts().gpus);
    add_kernel_findings(run);
    add_trace_findings(run);
}

}  // namespace gpumon
