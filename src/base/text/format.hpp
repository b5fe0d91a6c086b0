// String formatting. fmt's implementation is compiled once, in format.cpp.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace gpumon {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Args>
std::string formatted(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
    if constexpr (requires { pattern.get(); }) {  // from fmt 10 on
        return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
    } else {
        return format_arguments(pattern, fmt::make_format_args(arguments...));
    }
}

// An error whose text is written for the user: the cause, then the next step.
template <typename... Args>
std::runtime_error user_error(fmt::format_string<const Args&...> pattern,
                              const Args&... arguments) {
    return std::runtime_error(formatted<Args...>(pattern, arguments...));
}

}  // namespace gpumon
