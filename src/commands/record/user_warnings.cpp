#include "commands/record/user_warnings.hpp"

#include "base/text/format.hpp"
#include "commands/sampling/protocol.hpp"

namespace gpumon {

void user_warnings::warn(const std::vector<std::string>& lines) {
    front_.send(tag::warning, json_line(lines));
}

void user_warnings::warn_if_new(const event& reported) {
    if (prominence_of(reported) != prominence::warning) return;
    // A GPU that fails does so in every query at once, which is worth one line, not ten.
    const std::string& topic = reported.gpu ? reported.kind : reported.text;
    const bool is_new = shown_.emplace(topic, reported.gpu, reported.code).second;
    if (!is_new && reported.kind != event_kind::stall) return;
    const bool needs_time = reported.kind == event_kind::xid || reported.kind == event_kind::stall;
    warn(needs_time ? formatted("at {:.1f} s, {}", to_seconds(reported.t), reported.text)
                    : reported.text);
}

}  // namespace gpumon
