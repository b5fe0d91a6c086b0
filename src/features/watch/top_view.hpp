// One frame of the live view.
#pragma once

#include <functional>

#include "features/watch/recent_past.hpp"

namespace gpumon {

struct top_screen {
    std::size_t columns = 80;
    std::size_t lines = SIZE_MAX;
    bool has_colour = false;
    bool has_utf8 = false;
};

struct top_scene {
    const std::vector<device>& gpus;
    const recent_past& past;
    micros now;
    std::string title;
    std::optional<std::string> warning;  // the most recent warning
    std::function<std::string(int)> process_name;
};

// Each GPU gets a block of gauges if all the blocks fit. Otherwise each GPU gets two lines of a
// table, or one line if the screen is too short for two.
std::vector<std::string> top_frame(const top_scene& scene, const top_screen& screen);

}  // namespace gpumon
