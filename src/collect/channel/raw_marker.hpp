// One thing that the job said, as it was sent.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

struct note {
    enum class kind : std::uint8_t { message, begin, end };

    nanos at{};  // on the monotonic clock
    kind is = kind::message;
    bool detached = false;     // a region that outlives its process
    bool pid_is_ours = false;  // of our namespace, so that we can tell when it has gone
    int pid = 0;
    int thread = 0;
    std::uint64_t token = 0;
    std::string text;  // cut and marked if it was too long
};

// What one look at a channel found.
struct marker_batch {
    nanos looked_at{};  // whatever was sent in full before this is here, or came earlier
    std::vector<note> notes;
    std::uint64_t lost = 0;
};

// Marks `text` as cut, dropping a character that the cut has split.
void mark_as_cut(std::string& text);

}  // namespace gpumon
