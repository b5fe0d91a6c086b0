// Numbers the stacks from which the job calls CUDA. site_table.hpp has what is stored of them.
#pragma once

#include <cstdint>

namespace gpumon::trace {

// Call this once, before any site is asked for and outside CUPTI's callbacks, because it takes the
// dynamic linker's lock.
void prepare_call_sites();

// The number of the calling thread's stack, which is the same at each call from that stack. It is 0
// before `prepare_call_sites`, if the stack cannot be read, if it has no Python frames in a Python
// process, or if it is new and the table is full.
std::uint32_t current_call_site();

}  // namespace gpumon::trace
