// The reasons for which a GPU's clock is held down, as a bit mask and as the CSV's text.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpumon {

struct named_reason {
    std::uint32_t bit;  // NVML's
    std::string_view name;
};

// NVML's bits for idling and for clocks set on purpose are left out: they are not throttling.
constexpr std::array<named_reason, 8> throttle_reasons = {{
    {0x004, "sw_power_cap"},
    {0x008, "hw_slowdown"},
    {0x010, "sync_boost"},
    {0x020, "sw_thermal"},
    {0x040, "hw_thermal"},
    {0x080, "hw_power_brake"},
    {0x200, "board_limit"},
    {0x400, "reliability"},
}};

// Keeps only the bits that are in `throttle_reasons`.
std::uint32_t throttling_bits(std::uint64_t driver_mask);
// "none", or names joined by '+'.
std::string throttle_text(std::uint32_t mask);
std::optional<std::uint32_t> parse_throttle(std::string_view text);

}  // namespace gpumon
