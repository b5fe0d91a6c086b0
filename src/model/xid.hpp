// What the driver's Xid numbers mean, and whose fault they are.
#pragma once

#include <string>

namespace gpumon {

// "a kernel used a bad address; that points at the program"
std::string xid_meaning(int code);
const char* xid_advice(int code);
// Whether a program's own code causes this Xid. On a shared GPU, that need not be the job's code.
bool xid_is_a_programs(int code);

}  // namespace gpumon
