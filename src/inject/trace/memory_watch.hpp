// The tracer's part in --memory: it follows the driver's allocations and the frameworks' pools.
// These functions do nothing before `start_memory_watch`, or in a forked child.
#pragma once

#include "inject/trace/allocation_calls.hpp"
#include "inject/trace/cupti_abi.hpp"
#include "inject/trace/outbox.hpp"

namespace gpumon::trace {

// Tensors are followed from here on, even if CUPTI cannot be had.
void start_memory_watch(outbox& out);
// Call this at the entry and the exit of a call to the driver.
void watch_memory_call(memory_call kind, const cupti::call_data& call);
// Call this when the driver loads a module.
void watch_code_loading();
// Our own thread calls this about every 100 ms.
void tend_memory_watch();

}  // namespace gpumon::trace
