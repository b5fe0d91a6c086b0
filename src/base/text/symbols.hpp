// C++ names of kernels, as people read them.
#pragma once

#include <string>

namespace gpumon {

// A name that is not mangled stays as it is.
std::string demangled(const std::string& symbol);
// Without its return type and parameters, and if it is still longer than `most`, its namespaces.
std::string brief_name(std::string_view name, std::size_t most = 60);

}  // namespace gpumon
