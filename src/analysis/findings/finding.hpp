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
    double priority = 0;  // orders findings; roughly the share of the time that a fix could win
    // Reports show this in place of `text` where the JSON's fixed wording would read badly.
    std::optional<std::string> shown_text = {};

    static void fields(auto& self, auto visit) {
        visit("id", self.id);
        visit("text", self.text);
        visit("gpus", self.gpus);
        visit("share", self.share);
        visit("likely", self.likely);
        visit("evidence", self.evidence);
        visit("priority", self.priority);
    }
};

// All that is said of one stretch of time.
struct verdict {
    std::vector<finding> findings;       // worst first
    std::vector<std::string> undecided;  // what the readings cannot tell, and why

    void add(finding found);
    void merge(const verdict& other);
    bool has(std::string_view id) const;

    static void fields(auto& self, auto visit) {
        visit("findings", self.findings);
        visit("undecided", self.undecided);
    }
};

// "GPU 0", "GPUs 0-3 and 6"
std::string gpus_text(std::vector<int> indices);
// "3", "0-3 and 6"
std::string numbers_text(const std::vector<int>& ascending);
// "85%", "0.8%"
std::string share_text(double ratio);

}  // namespace gpumon
