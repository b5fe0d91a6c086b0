// Every picture on the page spans the run in the same whole-numbered units.
#pragma once

#include <algorithm>

#include "base/text/format.hpp"
#include "features/charts/chart_data.hpp"

namespace gpumon {

struct time_scale {
    static constexpr long width = 100'000;
    static constexpr long height = 10'000;

    micros elapsed;

    long x(nanos t) const {
        return std::lround(
            std::clamp(to_seconds(t) / std::max(to_seconds(elapsed), 1e-6), 0.0, 1.0) * width);
    }

    // A path of boxes, from the top down to `depth`.
    std::string boxes(const span_list& list, long depth = height) const {
        std::string path;
        for (const auto& [from, to] : list.spans()) {
            path += formatted("M{} 0V{}H{}V0z", x(from), depth, std::max(x(to), x(from) + 1));
        }
        return path;
    }

    static std::string picture(const std::string& label, const std::string& content) {
        return formatted(
            R"(<svg class="time" viewBox="0 0 {} {}" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>)",
            width, height, label, content);
    }
};

}  // namespace gpumon
