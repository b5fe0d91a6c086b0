// C++ names of kernels, as people read them.
#pragma once

#include <string>

namespace gpumon {

// A name that is not mangled stays as it is.
std::string demangled(const std::string& symbol);
// Drops the return type and parameters, and also the namespaces if the name is still longer than
// `max_length`.
std::string brief_name(std::string_view name, std::size_t max_length = 60);

}  // namespace gpumon
