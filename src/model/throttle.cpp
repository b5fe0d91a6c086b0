#include "model/throttle.hpp"

#include <algorithm>

#include "base/text/strings.hpp"

namespace gpumon {

std::uint32_t throttling_bits(std::uint64_t driver_mask) {
    std::uint32_t mask = 0;
    for (const auto& reason : throttle_reasons) {
        if ((driver_mask & reason.bit) != 0) mask |= reason.bit;
    }
    return mask;
}

std::string throttle_text(std::uint32_t mask) {
    std::vector<std::string> names;
    for (const auto& reason : throttle_reasons) {
        if ((mask & reason.bit) != 0) names.emplace_back(reason.name);
    }
    return names.empty() ? "none" : join(names, "+");
}

std::optional<std::uint32_t> parse_throttle(std::string_view text) {
    if (text == "none") return 0;
    for (const auto& reason : throttle_reasons) {
        if (reason.name == text) return reason.bit;
    }
    const std::string names = lower_case(text);
    std::uint32_t mask = 0;
    for (const auto name : split(names, '+')) {
        const auto* found = std::find_if(throttle_reasons.begin(), throttle_reasons.end(),
                                         [&](const auto& reason) { return reason.name == name; });
        if (found != throttle_reasons.end()) {
            mask |= found->bit;
        } else if (name != "none") {
            return std::nullopt;
        }
    }
    return mask;
}

}  // namespace gpumon
