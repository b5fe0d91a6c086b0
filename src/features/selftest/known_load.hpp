// A known load is work whose use of the GPU is known in advance. These types say when one ran, and
// what the readings of that time must be.
#pragma once

#include "base/text/json.hpp"

namespace gpumon {

struct expectation {
    std::string metric;
    std::optional<double> value;  // absent where only a bound is known
    double min = 0;
    double max = 0;

    static void fields(auto& self, auto visit) {
        visit("metric", self.metric);
        visit("value", self.value);
        visit("least", self.min);
        visit("most", self.max);
    }
};

struct load_result {
    std::string name;
    micros start{};  // on the monotonic clock
    micros end{};
    std::vector<expectation> expected;  // empty if this card cannot run the known load

    static void fields(auto& self, auto visit) {
        visit("name", self.name);
        visit("start_s", self.start);
        visit("end_s", self.end);
        visit("expected", self.expected);
    }
};

}  // namespace gpumon
