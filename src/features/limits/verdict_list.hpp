// A verdict as a list in a report.
#pragma once

#include "analysis/findings/finding.hpp"
#include "report/document.hpp"

namespace gpumon {

inline numbered_list verdict_list(const verdict& judged, std::size_t max_findings = SIZE_MAX,
                                  std::size_t max_undecided = SIZE_MAX) {
    numbered_list list;
    for (std::size_t i = 0; i < std::min(judged.findings.size(), max_findings); ++i) {
        const finding& found = judged.findings[i];
        list.items.push_back({found.id, found.shown_text.value_or(found.text)});
    }
    for (std::size_t i = 0; i < std::min(judged.undecided.size(), max_undecided); ++i)
        list.items.push_back({"unclear", judged.undecided[i], true});
    return list;
}

}  // namespace gpumon
