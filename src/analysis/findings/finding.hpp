// What the report says limited a run, a phase or a region.
#pragma once

#include <optional>

#include "base/text/json.hpp"

namespace gpumon {

struct finding {
    std::string id;
    std::string text;  // what was seen, and what to try
    std::vector<int> gpus;
    std::optional<double> share;  // of the time, on each of those GPUs
    bool likely = false;          // the evidence is indirect
    named<double> evidence = {};
    double cost = 0;  // roughly the share of the time that could be won; it only orders them

    static void fields(auto& self, auto visit) {
        visit("id", self.id);
        visit("text", self.text);
        visit("gpus", self.gpus);
        visit("share", self.share);
        visit("likely", self.likely);
        visit("evidence", self.evidence);
    }
};

struct verdict {
    std::vector<finding> findings;       // worst first
    std::vector<std::string> undecided;  // what the readings cannot tell, and why

    void add(finding found);

    static void fields(auto& self, auto visit) {
        visit("findings", self.findings);
        visit("undecided", self.undecided);
    }
};

// A stretch of the run in which the GPUs mostly did one thing.
struct phase {
    micros t{};
    micros duration{};
    std::string limit;  // that thing: a finding's id, "undecided" or "no_readings"
    verdict judged;

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("duration_s", self.duration);
        visit("limit", self.limit);
        verdict::fields(self.judged, visit);
    }
};

// "GPU 0", "GPUs 0-3 and 6"
std::string gpus_text(std::vector<int> indices);
// "85%", "0.8%"
std::string share_text(double ratio);

}  // namespace gpumon
