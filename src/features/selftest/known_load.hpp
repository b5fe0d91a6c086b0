// What a known load did, and so what the readings of that time must be.
#pragma once

#include "base/text/json.hpp"

namespace gpumon {

struct expectation {
    std::string metric;
    std::optional<double> value;  // absent where only a bound is known
    double least = 0;
    double most = 0;

    static void fields(auto& self, auto visit) {
        visit("metric", self.metric);
        visit("value", self.value);
        visit("least", self.least);
        visit("most", self.most);
    }
};

struct load_result {
    std::string name;
    micros start{};  // on the monotonic clock
    micros end{};
    std::vector<expectation> expected;  // none if this card cannot run it

    static void fields(auto& self, auto visit) {
        visit("name", self.name);
        visit("start_s", self.start);
        visit("end_s", self.end);
        visit("expected", self.expected);
    }
};

}  // namespace gpumon
