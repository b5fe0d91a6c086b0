// Chooses which events of a live run to show at once, and sends them to the front to be printed.
#pragma once

#include <set>
#include <tuple>

#include "base/os/link.hpp"
#include "model/event.hpp"

namespace gpumon {

class user_warnings {
public:
    explicit user_warnings(packet_link& front) : front_(front) {}

    void warn(std::string_view text) { warn(std::vector{std::string(text)}); }
    void warn(const std::vector<std::string>& lines);
    // Does nothing if the event is not worth a warning, or repeats an earlier one.
    void warn_if_new(const event& reported);

private:
    // An event's topic, GPU and code.
    using event_key = std::tuple<std::string, std::optional<int>, std::optional<int>>;

    packet_link& front_;
    std::set<event_key> shown_;
};

}  // namespace gpumon
