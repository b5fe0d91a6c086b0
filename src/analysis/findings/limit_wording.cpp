// The words and the priority of the findings on what limited a GPU.
#include <algorithm>

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

// A thread that waits for CUDA spins, so this shows only that the host was not asleep.
constexpr double host_awake_cores = 0.7;

class limit_wording {
public:
    explicit limit_wording(const evidence::limit& seen)
        : seen_(seen),
          busy_(seen.busy),
          who_(seen.first_gpu.mig ? "GPU " + seen.first_gpu.label() : gpus_text(seen.gpus)),
          was_(seen.gpus.size() == 1 ? "was" : "were"),
          found_{finding_id_of(seen.kind),
                 {},
                 seen.gpus,
                 seen.share * seen.of.seconds / seen.of.run_s} {}

    finding run() && {
        const std::string text = sentence();
        const bool says_share = seen_.kind == behaviour::idle || seen_.kind == behaviour::waiting ||
                                seen_.share >= 0.995;
        found_.text = says_share ? text
                                 : formatted("For {} of {}, {}", share_text(seen_.share),
                                             seen_.of.name(), text);
        return std::move(found_);
    }

private:
    std::string sentence() {
        switch (seen_.kind) {
            case behaviour::unknown: return unknown();
            case behaviour::idle: return idle();
            case behaviour::waiting: return waiting();
            case behaviour::pcie_in:
            case behaviour::pcie_out: return link();
            case behaviour::dram: return dram();
            case behaviour::few_sms: return few_sms();
            case behaviour::low_occupancy: return low_occupancy();
            case behaviour::communicating: return communicating();
            case behaviour::mixed: return mixed();
            default: return arithmetic();
        }
    }

    // These two add a figure to the evidence, and return it.
    double cite(std::string_view name, double value) {
        found_.evidence.emplace_back(name, value);
        return value;
    }
    std::optional<double> cite(metric id) {
        if (const auto value = seen_.means[id]) return cite(about(id).name, *value);
        return std::nullopt;
    }
    // `gain` is the share of that time which a fix might win.
    void could_win(double gain) { found_.priority = seen_.share * gain; }
    std::string was_busy() {
        return formatted("{} {} {} busy", who_, was_, share_text(cite("util", busy_)));
    }

    std::string unknown() const {
        return formatted(
            "{} {} no utilisation readings, so what limited the job cannot be told. The job may "
            "have been too short; otherwise record our util metric, or "
            "nvidia-smi's utilization.gpu.",
            who_, seen_.gpus.size() == 1 ? "has" : "have");
    }

    // What the job's use of the CPU shows, which is no cause yet.
    std::string host_text() {
        const auto cores = cite(metric::cpu);
        if (!cores) return "";
        return *cores >= host_awake_cores
                   ? formatted(", while the job kept {:.1f} cores busy", *cores)
                   : formatted(", while the job mostly waited too, using just {:.1f} cores",
                               *cores);
    }

    std::string how_to_place(const char* without_stacks) const {
        return seen_.has_stacks ? "see the run's findings, and its idle time by line"
                                : formatted("the readings do not show why; {}", without_stacks);
    }

    std::string idle() {
        could_win(1);
        const auto each_s = cite("time_s", seen_.seconds / static_cast<double>(seen_.gpus.size()));
        std::string text =
            formatted("{} {} idle {} of {} ({})", who_, was_, share_text(seen_.share),
                      seen_.of.name(), duration_text(each_s));
        if (const auto watts = cite(metric::power)) {
            text += formatted(", using {} for nothing",
                              si_text(cite("energy_j", *watts * seen_.seconds), "J"));
        }
        const std::string host = host_text();
        if (seen_.is_of_whole_run && seen_.share > 0.995)
            return text + ": check that the job uses this hardware, or ask for less.";
        found_.gain_s = each_s;
        // --explain would not help, because its windows open only while the GPU works.
        return formatted(
            "{}{}: {}.", text, host,
            how_to_place("regions around the job's stages would show which of them was running"));
    }

    std::string waiting() {
        could_win(1 - cite("util", busy_));
        found_.gain_s = seen_.seconds * (1 - busy_) / static_cast<double>(seen_.gpus.size());
        const std::string host = host_text();
        found_.likely = host.empty();
        return formatted("{} sat idle for {} ({} of {}) between bursts of work{}: {}.", who_,
                         duration_text(cite("time_s", *found_.gain_s)),
                         share_text(seen_.share * (1 - busy_)), seen_.of.name(), host,
                         how_to_place("run it with --explain to see which code was running"));
    }

    std::string link() {
        could_win(0.8);
        const bool is_in = seen_.kind == behaviour::pcie_in;
        const double rate = *cite(is_in ? metric::pcie_rx : metric::pcie_tx);
        const auto& peak = seen_.first_gpu.peak_pcie_bytes_per_s;
        const bool is_slow = peak && cite("share_of_peak", rate / *peak) < 0.5;
        const auto sm = cite(metric::sm_active);
        found_.likely = peak ? !sm && is_slow : !sm || *sm >= 0.1;
        return formatted(
            "{} {} {}held up by PCIe, copying {} at {}{}{}: {}, and overlap copies with kernels.",
            who_, was_, found_.likely ? "likely " : "", is_in ? "host to device" : "device to host",
            si_text(rate, "B/s"),
            peak ? formatted(" ({} of the link)", share_text(rate / *peak)) : "",
            sm ? formatted(" with SMs {} active", share_text(*sm)) : "",
            is_slow ? "use pinned memory and larger copies" : "keep data on the GPU");
    }

    std::string dram() {
        could_win(0.4);
        const char* advice =
            "move fewer bytes, by fusing kernels, reusing data or using smaller types.";
        const auto share = cite(metric::dram_active);
        found_.likely = !share;
        if (!share) {
            return formatted(
                "{} {} likely limited by memory bandwidth, with memory being read or written {} of "
                "that time (the bandwidth itself was not measured): {}",
                who_, was_, share_text(*cite(metric::memory_util)), advice);
        }
        const auto rate = cite(metric::dram_bandwidth);
        return formatted("{} {} limited by memory bandwidth, at {}{} of the peak: {}", who_, was_,
                         rate ? formatted("{:.0f} GB/s, ", *rate / 1e9) : "", share_text(*share),
                         advice);
    }

    std::string few_sms() {
        const double working = *cite(metric::sm_active) / busy_;
        could_win(1 - working);
        const auto& count = seen_.first_gpu.sm_count;
        return formatted(
            "{}, but only {} SMs worked: {}launch more blocks, or run kernels side by side.",
            was_busy(),
            count ? formatted("{:.0f} of {}", std::max(cite("sms", working * *count), 1.0), *count)
                  : share_text(working) + " of the",
            seen_.has_busier_peer ? "unless that was waiting for the other GPUs, " : "");
    }

    std::string low_occupancy() {
        could_win(0.6);
        const double held = *cite(metric::sm_occupancy) / *cite(metric::sm_active);
        return formatted(
            "{}, but working SMs held only {} of the warps that they can, and no unit was near its "
            "limit: use more threads, or fewer registers and less shared memory in a block.",
            was_busy(), share_text(held));
    }

    std::string arithmetic() {
        const auto& pipe = *std::find_if(arithmetic_pipes.begin(), arithmetic_pipes.end(),
                                         [&](const auto& each) { return each.kind == seen_.kind; });
        could_win(pipe.kind == behaviour::tensor ? 0.05 : 0.25);
        const char* advice =
            pipe.kind == behaviour::tensor
                ? "that is good use of a GPU; to go faster, lower the precision or do less work"
            : pipe.kind == behaviour::fp64
                ? "use FP32 where it is enough, or the tensor cores for matrix products"
                : "do less arithmetic, or move matrix products to the tensor cores";
        return formatted(
            "{} {} limited by arithmetic, with the {} pipe working {} of all cycles: {}.", who_,
            was_, pipe.name, share_text(*cite(pipe.id)), advice);
    }

    std::string communicating() {
        const double rate =
            *std::max(seen_.means[metric::nvlink_rx], seen_.means[metric::nvlink_tx]);
        return formatted(
            "{} with {} of the SMs active and {} on NVLink: exchanging data and waiting for "
            "another GPU look alike; overlap communication with work.",
            was_busy(), share_text(*seen_.means[metric::sm_active]), si_text(rate, "B/s"));
    }

    std::string mixed() {
        const readings& means = seen_.means;
        if (!means[metric::sm_active] || !means[metric::dram_active]) {
            const auto watts = means[metric::power];
            const auto& limit = seen_.first_gpu.power_limit_w;
            return formatted(
                "{}{}, but whether few SMs, occupancy or arithmetic limited the kernels cannot be "
                "told without SM and DRAM activity, which were not recorded. "
                "gpu_monitor doctor says whether this GPU gives them, and --explain shows the "
                "kernels on any.",
                was_busy(),
                watts && limit ? formatted(" at {:.0f} of {:.0f} W", *watts, *limit) : "");
        }
        std::vector<std::string> units = {"SMs " + share_text(*means[metric::sm_active])};
        for (const auto& pipe : arithmetic_pipes) {
            if (means[pipe.id] >= 0.05)
                units.push_back(formatted("{} {}", pipe.name, share_text(*means[pipe.id])));
        }
        return formatted(
            "{} with no measured unit at its limit ({}, DRAM {}): the kernels differ, or wait on "
            "latency or caches; --explain shows them one by one.",
            was_busy(), join(units, ", "), share_text(*means[metric::dram_active]));
    }

    const evidence::limit& seen_;
    double busy_;
    std::string who_;
    const char* was_;
    finding found_;
};

}  // namespace

const char* finding_id_of(behaviour kind) {
    switch (kind) {
        case behaviour::unknown:
        case behaviour::communicating:
        case behaviour::mixed: return undecided_id;
        case behaviour::idle: return finding_id::idle;
        case behaviour::waiting: return finding_id::host_bound;
        case behaviour::pcie_in:
        case behaviour::pcie_out: return finding_id::pcie_bound;
        case behaviour::dram: return finding_id::dram_bound;
        case behaviour::few_sms: return finding_id::few_sms;
        case behaviour::low_occupancy: return finding_id::low_occupancy;
        default: return finding_id::compute_bound;
    }
}

finding finding_of(const evidence::limit& seen) { return limit_wording(seen).run(); }

}  // namespace gpumon
