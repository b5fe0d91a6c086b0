#include "features/kernels/kernel_findings.hpp"

#include <functional>
#include <map>

#include "analysis/findings/catalogue.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

// These are shares of the loop.
constexpr double min_fp32_products_share = 0.1;
constexpr double min_unfused_share = 0.15;
constexpr double min_unaligned_share = 0.05;
constexpr double min_layout_share = 0.05;
constexpr double min_small_kernel_share = 0.2;
constexpr double min_dominant_share = 0.5;
constexpr double min_described_share = 0.25;
constexpr double min_communication_share = 0.15;

constexpr double min_kernels_s = 0.25;
// A shorter kernel's time is mostly that of starting and ending, whatever it does.
constexpr double min_tunable_kernel_s = 20e-6;
constexpr double max_tiny_kernel_s = 3e-6;
// With more than this many ops running at a time, a small kernel leaves its SMs to others.
constexpr double max_concurrency = 1.15;
// One operator alone has nothing to be fused with.
constexpr double max_share_of_one_operator = 0.8;
constexpr std::size_t max_kernels_named = 3;
constexpr std::size_t max_classes_named = 3;

class kernel_judge {
public:
    explicit kernel_judge(summary& run) : run_(run), trace_(*run.trace), loop_(run.loop_time()) {
        for (const gap_summary& each : trace_.gaps) {
            if (each.gpu) gpus_.push_back(*each.gpu);
        }
        for (const kernel_summary& kernel : trace_.kernels) kernels_s_ += kernel.loop_s;
    }

    void judge() {
        if (gpus_.empty() || kernels_s_ < min_kernels_s) return;
        const bool lacks_tensor_cores = add_fp32_products();
        add_unaligned_products();
        add_unfused();
        add_layout_changes();
        const bool has_dominant = add_single_kernel(lacks_tensor_cores);
        if (!has_dominant && kernels_s_ >= min_described_share * loop_.seconds) add_description();
    }

private:
    // The kernels for which `is_member` holds. Those of one short name count as one.
    evidence::kernel_group group_of(auto is_member) const {
        std::map<std::string, double> by_name;
        evidence::kernel_group group{gpus_};
        for (const kernel_summary& kernel : trace_.kernels) {
            if (kernel.loop_s <= 0 || !std::invoke(is_member, kernel)) continue;
            by_name[kernel.short_name] += kernel.loop_s;
            group.seconds += kernel.loop_s;
        }
        group.longest.assign(by_name.begin(), by_name.end());
        std::ranges::stable_sort(group.longest, std::greater{},
                                 [](const auto& each) { return each.second; });
        group.longest.resize(std::min(group.longest.size(), max_kernels_named));
        return group;
    }

    // Windows sum the GPU's time by line and by kernel, but not by both. One line surely launches
    // most of a group's work if all other work together is less than half of that.
    std::optional<source_location> line_behind(double group_s) const {
        if (!run_.step_work || run_.gpu_by_line.empty()) return std::nullopt;
        double all_s = 0;
        for (const gpu_line& each : run_.gpu_by_line) all_s += each.time_s;
        all_s = std::max(all_s, loop_.seconds * run_.step_work->busy_s / run_.steady->step->mean_s);
        const gpu_line& top = run_.gpu_by_line[0];
        if (top.line == 0 || all_s - top.time_s >= group_s / 2) return std::nullopt;
        return source_location{top.file, top.line};
    }

    void add_with_line(finding found, double group_s) {
        if (found.gain_s && trace_.concurrency > max_concurrency)
            found.text += " Other work runs at the same time, and may hide that gain.";
        found.location = line_behind(group_s);
        if (found.location)
            found.text += " Most of that work is launched at " + found.location->text() + '.';
        add(std::move(found));
    }

    void add(finding found) {
        run_.judged.add(std::move(found));
        run_.trace->has_findings = true;
    }

    bool add_fp32_products() {
        const auto group = group_of([](const kernel_summary& kernel) {
            return kernel.traits.role == kernel_role::product &&
                   kernel.traits.type == precision::fp32 && kernel.mean_s >= min_tunable_kernel_s &&
                   kernel.limit != kernel_limit::dram;
        });
        if (group.seconds < min_fp32_products_share * loop_.seconds) return false;
        add_with_line(finding_of(evidence::no_tensor_cores{group}, loop_), group.seconds);
        return true;
    }

    // CUTLASS names a kernel for the elements that it loads at once. Its kernels for the FP32 pipe
    // always load one, but those for the tensor cores load 16 bytes if they can.
    void add_unaligned_products() {
        const auto group = group_of([](const kernel_summary& kernel) {
            const auto has = [&](const char* part) {
                return kernel.name.find(part) != std::string::npos;
            };
            return kernel.traits.role == kernel_role::product &&
                   kernel.traits.type != precision::fp64 && kernel.mean_s >= min_tunable_kernel_s &&
                   kernel.limit != kernel_limit::dram && has("tensorop") &&
                   (has("_align1>") || has("_align2>"));
        });
        if (group.seconds >= min_unaligned_share * loop_.seconds)
            add_with_line(finding_of(evidence::unaligned_products{group}, loop_), group.seconds);
    }

    void add_unfused() {
        const auto group = group_of([](const kernel_summary& kernel) {
            return kernel.traits.role == kernel_role::unfused;
        });
        if (group.seconds < min_unfused_share * loop_.seconds ||
            group.longest[0].second > max_share_of_one_operator * group.seconds)
            return;
        const auto tiny = group_of([](const kernel_summary& kernel) {
            return kernel.traits.role == kernel_role::unfused && kernel.mean_s < max_tiny_kernel_s;
        });
        const auto fp64 = group_of([](const kernel_summary& kernel) {
            return kernel.traits.role == kernel_role::unfused &&
                   kernel.traits.type == precision::fp64;
        });
        const evidence::unfused_kernels seen{group, group.longest[0].first.starts_with("cupy_"),
                                             2 * fp64.seconds > group.seconds,
                                             2 * tiny.seconds > group.seconds};
        add_with_line(finding_of(seen, loop_), group.seconds);
    }

    void add_layout_changes() {
        const auto group = group_of([](const kernel_summary& kernel) {
            return kernel.traits.role == kernel_role::layout_change;
        });
        if (group.seconds >= min_layout_share * loop_.seconds)
            add_with_line(finding_of(evidence::layout_changes{group}, loop_), group.seconds);
    }

    std::optional<behaviour> behaviour_of(const kernel_summary& kernel) const {
        if (!kernel.limit || !(kernel.mean_s >= min_tunable_kernel_s)) return std::nullopt;
        const double share = kernel.loop_s / loop_.seconds;
        // More blocks win nothing where a few already use up DRAM's bandwidth.
        const bool may_fill_dram =
            !kernel.units && run_.steady && run_.steady->dram_active >= 0.6 * share;
        if (share >= min_small_kernel_share && trace_.concurrency <= max_concurrency &&
            !may_fill_dram) {
            if (kernel.limit == kernel_limit::few_sms) return behaviour::few_sms;
            if (kernel.limit == kernel_limit::low_occupancy) return behaviour::low_occupancy;
        }
        if (share < min_dominant_share) return std::nullopt;
        if (kernel.limit == kernel_limit::dram) return behaviour::dram;
        if (kernel.limit == kernel_limit::tensor) return behaviour::tensor;
        if (kernel.limit == kernel_limit::fp64) return behaviour::fp64;
        if (kernel.limit == kernel_limit::fp32) return behaviour::fp32;
        return std::nullopt;
    }

    // Returns whether one kernel takes most of the loop, and a finding says what limits it.
    bool add_single_kernel(bool lacks_tensor_cores) {
        const kernel_summary* worst = nullptr;
        for (const kernel_summary& kernel : trace_.kernels) {
            if (behaviour_of(kernel) && (worst == nullptr || kernel.loop_s > worst->loop_s))
                worst = &kernel;
        }
        if (worst == nullptr) return false;
        const behaviour kind = *behaviour_of(*worst);
        if (kind != behaviour::fp32 || !lacks_tensor_cores) {
            add_with_line(finding_of(
                              evidence::limited_kernel{
                                  .kind = kind,
                                  .gpus = gpus_,
                                  .name = worst->short_name,
                                  .seconds = worst->loop_s,
                                  .limit = limit_text(*worst->limit, worst->units),
                                  .unit_share = limiting_share(*worst->limit, worst->units),
                                  .blocks = worst->size.blocks,
                                  .warps = worst->size.warps,
                                  .sm_count = worst->size.sm_count,
                                  .is_measured = worst->units.has_value(),
                                  .is_library = worst->traits.kind != kernel_class::other},
                              loop_),
                          worst->loop_s);
        }
        return worst->loop_s >= min_dominant_share * loop_.seconds;
    }

    // Unknown kernels are the user's own, and go by their names.
    void add_description() {
        std::map<std::string, evidence::kernel_bound::part> parts;
        for (const kernel_summary& kernel : trace_.kernels) {
            if (kernel.traits.kind != kernel_class::other) {
                parts[kernel.class_name].seconds += kernel.loop_s;
                continue;
            }
            parts[kernel.name] = {kernel.short_name, kernel.loop_s,
                                  kernel.limit ? limit_text(*kernel.limit, kernel.units) : ""};
        }
        evidence::kernel_bound seen{gpus_, kernels_s_};
        for (const class_summary& each : trace_.classes) {
            if (each.name == name_of(kernel_class::other)) continue;
            parts[each.name].name = class_text(each);
            if (each.limit) parts[each.name].limit = limit_text(*each.limit, each.units);
        }
        for (auto& [key, part] : parts) {
            if (part.seconds >= 0.05 * kernels_s_) seen.parts.push_back(std::move(part));
        }
        std::ranges::stable_sort(seen.parts, std::greater{},
                                 &evidence::kernel_bound::part::seconds);
        seen.parts.resize(std::min(seen.parts.size(), max_classes_named));
        // Only communication that overlaps no other kernel counts, if the trace has shown that.
        const double communication_s = run_.seconds_in(time_kind::kernels) > 0
                                           ? run_.seconds_in(time_kind::communication)
                                           : group_of(&kernel_summary::communicates).seconds;
        seen.communicates_much = communication_s >= min_communication_share * loop_.seconds;
        seen.suggests_explain =
            !trace_.is_from_windows &&
            std::ranges::none_of(trace_.kernels,
                                 [](const kernel_summary& each) { return each.units.has_value(); });
        add(finding_of(seen, loop_));
    }

    summary& run_;
    const trace_summary& trace_;
    evidence::loop_time loop_;
    std::vector<int> gpus_;
    double kernels_s_ = 0;  // in the loop
};

// Whether a finding on kernels gives the cause of the sensors' finding with this id.
bool is_told_better(const verdict& by_kernels, const finding& sensed) {
    if (sensed.id == finding_id::idle || sensed.id == finding_id::host_bound) return false;
    const auto covers = [&](std::string_view id) {
        return std::ranges::any_of(by_kernels.findings, [&](const finding& found) {
            return found.id == id && found.share >= sensed.share.value_or(0) / 2;
        });
    };
    return covers(sensed.id) ||
           (sensed.id == finding_id::compute_bound && covers(finding_id::no_tensor_cores)) ||
           ((sensed.id == finding_id::dram_bound || sensed.id == finding_id::few_sms ||
             sensed.id == finding_id::low_occupancy) &&
            covers(finding_id::unfused_kernels));
}

}  // namespace

void add_kernel_findings(summary& run) { kernel_judge(run).judge(); }

void add_sensors_verdict(summary& run, verdict by_sensors) {
    if (run.trace && run.trace->has_findings) {
        std::erase_if(by_sensors.findings, [&](const finding& sensed) {
            return is_told_better(run.judged, sensed) && run.judged.has(sensed.id);
        });
        // The others stay, for programs that look for their ids, but come last.
        for (finding& sensed : by_sensors.findings) {
            if (is_told_better(run.judged, sensed)) sensed.priority = 0;
        }
        by_sensors.undecided.clear();
    }
    run.judged.merge(by_sensors);
}

}  // namespace gpumon
