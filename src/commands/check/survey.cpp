#include "commands/check/survey.hpp"

#include "base/text/escape.hpp"
#include "base/text/strings.hpp"
#include "commands/output/console.hpp"
#include "commands/sampling/sampling_process.hpp"
#include "features/doctor/metrics_list.hpp"

namespace gpumon {

using namespace std::chrono_literals;

std::string list_metrics(bool as_json) {
    const inventory found = survey_gpus(10s);
    if (found.problem) warn(*found.problem);
    return as_json ? metrics_json(found.gpus) : metrics_text(found.gpus);
}

std::string list_gpus() {
    const inventory found = survey_gpus(2s);
    std::string out = "GPUs:\n";
    for (const device& gpu : found.gpus) out += "  " + describe(gpu) + '\n';
    if (found.problem) out += wrap("none: " + for_terminal(*found.problem), 80, "  ");
    return out;
}

}  // namespace gpumon
