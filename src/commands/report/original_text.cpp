#include "commands/report/original_text.hpp"

#include "base/text/format.hpp"

namespace gpumon {
namespace {

std::string heading(const summary& run) {
    return formatted("##### GPU Monitoring result #####\n-       time : {:.1f} [s]\n",
                     to_seconds(run.elapsed));
}

std::string value(const gpu_summary& gpu, metric id, double statistics::*which) {
    const auto found = statistics_of(gpu.metrics, id);
    const bool is_memory = id == metric::memory_usage;
    const std::string number = !found      ? "n/a"
                               : is_memory ? formatted("{:.5e}", *found.*which / 1e9)
                                           : formatted("{:.1f}", *found.*which);
    return formatted("{} [{}]\n", number, is_memory ? "GB" : unit_name(about(id).unit));
}

// The original tool knows no MIG slices. Where a divided card hides its memory use, the sum of its
// slices' peaks is shown instead.
std::vector<gpu_summary> cards_of(const summary& run) {
    std::vector<gpu_summary> cards;
    bool takes_slices = false;
    for (const gpu_summary& gpu : run.gpus) {
        const auto used = statistics_of(gpu.metrics, metric::memory_usage);
        if (!gpu.mig) {
            cards.push_back(gpu);
            takes_slices = !used;
        } else if (takes_slices && used) {
            for (auto& [name, found] : cards.back().metrics) {
                if (name == about(metric::memory_usage).name)
                    found = {0, 0, used->max + (found ? found->max : 0)};
            }
        }
    }
    return cards;
}

}  // namespace

std::string original_block(const summary& run) {
    std::string out = heading(run);
    for (const auto& gpu : cards_of(run)) {
        out += formatted("## GPU {}\n", gpu.index);
        out += "-   max temp : " + value(gpu, metric::temp, &statistics::max);
        out += "-  max power : " + value(gpu, metric::power, &statistics::max);
        out += "-    max mem : " + value(gpu, metric::memory_usage, &statistics::max);
    }
    return out;
}

std::string original_sections(const summary& run) {
    std::string out = heading(run);
    for (const auto& gpu : cards_of(run)) {
        out += formatted("## ----- GPU {} -----\n", gpu.index);
        out += "# Temperature\n- max : " + value(gpu, metric::temp, &statistics::max);
        out += "- avg : " + value(gpu, metric::temp, &statistics::mean);
        out += "# Power\n- max : " + value(gpu, metric::power, &statistics::max);
        out += "- avg : " + value(gpu, metric::power, &statistics::mean);
        out += "# Memory\n- max : " + value(gpu, metric::memory_usage, &statistics::max);
    }
    return out;
}

}  // namespace gpumon
