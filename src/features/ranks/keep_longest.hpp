// Bounds the number of names that a pool holds, by giving up those with the least time.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace gpumon {

// Leaves the `count` entries with the greatest `seconds_of`, and returns the others.
template <typename Entry>
std::vector<Entry> keep_longest(std::map<std::string, Entry>& entries, std::size_t count,
                                auto seconds_of) {
    if (entries.size() <= count) return {};
    std::vector<typename std::map<std::string, Entry>::iterator> by_time;
    by_time.reserve(entries.size());
    for (auto each = entries.begin(); each != entries.end(); ++each) by_time.push_back(each);
    std::ranges::stable_sort(by_time, std::greater{},
                             [&](auto each) { return std::invoke(seconds_of, each->second); });
    std::vector<Entry> removed;
    for (std::size_t i = count; i < by_time.size(); ++i)
        removed.push_back(std::move(entries.extract(by_time[i]).mapped()));
    return removed;
}

}  // namespace gpumon
