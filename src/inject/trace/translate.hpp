// Turns CUPTI's records into ours.
#pragma once

#include "inject/trace/cupti_abi.hpp"
#include "inject/trace/outbox.hpp"

namespace gpumon::trace {

// Sends the record to the monitor. A kind of record that we did not ask for is ignored, because the
// job may have its own use for CUPTI.
void translate(const cupti::activity_kind& head, outbox& out);

}  // namespace gpumon::trace
