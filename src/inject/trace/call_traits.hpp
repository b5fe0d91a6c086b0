// What each function of the driver means to the tracer.
#pragma once

#include <optional>

#include "inject/trace/allocation_calls.hpp"
#include "inject/trace/call_watch.hpp"

namespace gpumon::trace {

struct call_traits {
    call_kind kind = call_kind::ignored;
    std::optional<call_type> noted_as = {};  // in a window
    memory_call for_memory = memory_call::none;

    bool is_launch() const { return kind != call_kind::ignored && kind <= call_kind::graph_launch; }
    bool is_wanted() const { return kind != call_kind::ignored || noted_as; }
};

call_traits traits_of_call(std::string_view name);

}  // namespace gpumon::trace
