#include "model/event.hpp"

namespace gpumon {

prominence prominence_of(const event& happened) {
    using namespace event_kind;
    for (const char* kind : {unsupported, note, recovered, clock_step, suspects, cuda_error}) {
        if (happened.kind == kind) return prominence::routine;
    }
    for (const char* kind :
         {stranger, other_rank, invalid_value, gap, unknown_column, cuda_fault, gpu_fault}) {
        if (happened.kind == kind) return prominence::summary;
    }
    return prominence::warning;
}

}  // namespace gpumon
