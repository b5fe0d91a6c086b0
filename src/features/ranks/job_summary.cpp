#include "features/ranks/job_summary.hpp"

#include <algorithm>
#include <map>

#include "analysis/statistics/inference.hpp"
#include "base/text/format.hpp"

namespace gpumon {

std::vector<const rank_summary*> last_tries(const std::vector<rank_summary>& ranks) {
    std::map<std::string, const rank_summary*> by_rank;
    for (const rank_summary& each : ranks) {
        const rank_summary*& last = by_rank[each.rank ? std::to_string(*each.rank) : each.file];
        if (last == nullptr || each.start > last->start) last = &each;
    }
    std::vector<const rank_summary*> found;
    found.reserve(by_rank.size());
    for (const auto& [key, each] : by_rank) found.push_back(each);
    return found;
}

std::string ranks_text(const std::vector<int>& ranks) {
    constexpr std::size_t longest = 200;
    const std::string text = "rank" + gpus_text(ranks).substr(3);
    return text.size() <= longest
               ? text
               : formatted("{} and more, {} in all", text.substr(0, text.rfind(',', longest)),
                           ranks.size());
}

std::string rank_summary::name() const {
    return (rank ? formatted("rank {}", *rank) : file.substr(file.rfind('/') + 1)) +
           (host ? " on " + *host : "");
}

std::optional<double> job_gpu::mean(metric id) const {
    const auto found = statistics_of(totals.metrics, id);
    return found ? std::optional(found->mean) : std::nullopt;
}

std::optional<double> job_gpu::load() const {
    return mean(metric::sm_active) ? mean(metric::sm_active) : mean(metric::util);
}

std::string job_gpu::name() const {
    const std::set<int>& ranks = used_by.empty() ? recorded_by : used_by;
    return formatted("{} GPU {}{}", totals.host.value_or("unknown"), totals.label(),
                     ranks.empty() ? "" : " (" + ranks_text({ranks.begin(), ranks.end()}) + ")");
}

std::vector<const job_gpu*> job_summary::most_unusual(std::size_t count) const {
    std::vector<std::pair<double, const job_gpu*>> scores;
    scores.reserve(gpus.size());
    for (const job_gpu& gpu : gpus) scores.emplace_back(0, &gpu);
    for (const bool is_clock : {false, true}) {
        round_values values;
        for (const job_gpu& gpu : gpus)
            values.push_back(is_clock ? gpu.mean(metric::sm_clock) : gpu.load());
        if (present(values).empty()) continue;
        const double median = median_of(present(values));
        for (std::size_t i = 0; i < gpus.size(); ++i)
            scores[i].first += std::abs(values[i].value_or(median) - median) /
                               (is_clock ? std::max(median, 1.0) : 1);
    }
    std::stable_sort(scores.begin(), scores.end(),
                     [](const auto& a, const auto& b) { return a.first > b.first; });
    std::vector<const job_gpu*> first;
    for (std::size_t i = 0; i < std::min(count, scores.size()); ++i)
        first.push_back(scores[i].second);
    return first;
}

}  // namespace gpumon
