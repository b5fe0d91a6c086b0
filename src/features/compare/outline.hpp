// A comparison as titled tables and sentences, which text, Markdown and HTML each lay out.
#pragma once

#include "features/compare/comparison.hpp"

namespace gpumon {

// All of its text is plain, and may hold the user's.
struct section {
    std::string title;
    std::vector<std::string> sentences = {};
    std::vector<std::vector<std::string>> rows = {};  // the first holds the titles
    std::string alignment = "lr";                     // as text_table's
};

// `longest_name` is the room for a command or a kernel in a table.
std::vector<section> outline_of(const comparison& result, std::size_t longest_name);

// "time", "region solve", "peak memory"
std::string quantity_title(const std::string& name);

}  // namespace gpumon
