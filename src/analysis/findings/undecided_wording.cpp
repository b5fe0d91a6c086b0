// The sentences that say what could not be decided, and why.
#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"

namespace gpumon {

std::string undecided::too_few_readings() {
    return "There are too few readings to tell what limited it: run it for a few seconds.";
}

std::string undecided::no_lasting_limit() {
    return "No one limit held for long: put regions around the job's parts.";
}

std::string undecided::passes_too_short() {
    return "Its passes are too short to tell from their surroundings: put a region around a second "
           "or more of them.";
}

std::string undecided::selection_too_short() {
    return "The selected time is too brief for the sensors to tell from its surroundings: select "
           "stretches of a second or more.";
}

std::string undecided::traced_graphs() {
    return "Tracing slows CUDA graphs down, so the gaps here may be its own: --explain measures "
           "that "
           "and takes it out.";
}

std::string undecided::rows_cover_only(double share) {
    return formatted("Rows cover only {} of the run, and the findings are of that time alone.",
                     share_text(share));
}

std::string undecided::omitted(std::size_t count) {
    return formatted("This list leaves out {} more: report on a rank's recording alone.", count);
}

std::string undecided::in_rank(const std::string& rank, const std::string& text) {
    return formatted("In {}: {}", rank, text);
}

}  // namespace gpumon
