// fmt is compiled in here, so that neither the command nor the static library needs libfmt.so.
#define FMT_HEADER_ONLY
#include "base/text/format.hpp"

#include <fmt/format.h>

namespace gpumon {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
    return fmt::vformat(pattern, arguments);
}

}  // namespace gpumon
