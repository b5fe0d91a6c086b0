#include "features/doctor/checkup_text.hpp"

#include "report/text_layout.hpp"

namespace gpumon {

std::string checkup_text(const checkup& found) {
    std::string out;
    for (const diagnosis& each : found.checks) {
        out += labelled(each.status, each.text);
        if (each.fix) out += labelled("         fix: ", *each.fix);
    }
    return out + (found.can_record ? "\nJobs can be recorded here. `gpu_monitor selftest` checks "
                                     "the readings against known loads.\n"
                                   : "\nNo GPU can be recorded. Jobs still run, and their host "
                                     "figures are recorded.\n");
}

}  // namespace gpumon
