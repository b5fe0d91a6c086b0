#include "analysis/findings/finding.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {

void verdict::add(finding found) {
    const auto place = std::find_if(findings.begin(), findings.end(),
                                    [&](const finding& other) { return other.cost < found.cost; });
    findings.insert(place, std::move(found));
}

std::string gpus_text(std::vector<int> indices) {
    indices.erase(std::unique(indices.begin(), indices.end()),
                  indices.end());  // slices of one card
    if (indices.size() == 1) return formatted("GPU {}", indices[0]);
    std::vector<std::string> parts;
    for (std::size_t first = 0, last = 0; first < indices.size(); first = ++last) {
        while (last + 1 < indices.size() && indices[last + 1] - 1 == indices[last]) ++last;
        if (last == first + 1) last = first;
        parts.push_back(last == first ? std::to_string(indices[first])
                                      : formatted("{}-{}", indices[first], indices[last]));
    }
    const std::string last = parts.back();
    parts.pop_back();
    return "GPUs " + (parts.empty() ? last : join(parts, ", ") + " and " + last);
}

std::string share_text(double ratio) {
    return formatted("{:.{}f}%", ratio * 100, ratio >= 0.0005 && ratio < 0.0095 ? 1 : 0);
}

}  // namespace gpumon
