// The summary that -r and `report` print.
#pragma once

#include <cstdint>
#include <string>

namespace gpumon {

struct summary;

enum class result_style : std::uint8_t {
    standard,  // the original tool's block, then our report
    sections,  // the original tool's later layout, and nothing else
};

std::string text_summary(const summary& job, result_style style, bool can_show_sparklines = false);

}  // namespace gpumon
