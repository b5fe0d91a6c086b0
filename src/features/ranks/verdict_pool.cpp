#include "features/ranks/verdict_pool.hpp"

#include "analysis/findings/catalogue.hpp"
#include "features/ranks/shown_gpus.hpp"

namespace gpumon {

verdict_origin::verdict_origin(const summary& rank, const rank_placement& place)
    : rank_name(place.rank.name()) {
    for (std::size_t slot = 0; slot < rank.gpus.size(); ++slot) {
        if (!rank.gpus[slot].mig) card_numbers[rank.gpus[slot].index] = place.gpus[slot].number;
    }
}

void verdict_pool::add(const verdict& judged, const verdict_origin& origin) {
    for (const finding& found : judged.findings) {
        const auto [entry, is_new] = findings_.try_emplace(found.id);
        pooled& all = entry->second;
        if (is_new || found.priority > all.worst.priority) {
            all.worst = found;
            all.worst_rank = origin.rank_name;
        }
        for (const auto& [index, number] : origin.card_numbers) {
            if (std::ranges::count(found.gpus, index) == 0) continue;
            all.is_on_gpu.resize(std::max(all.is_on_gpu.size(), number + 1));
            all.is_on_gpu[number] = true;
        }
    }
    if (undecided_.empty() && !judged.undecided.empty())
        undecided_.push_back(undecided::in_rank(origin.rank_name, judged.undecided[0]));
}

verdict verdict_pool::result(const summary& job) const {
    verdict judged{{}, undecided_};
    for (const auto& [id, all] : findings_) {
        const auto count = std::count(all.is_on_gpu.begin(), all.is_on_gpu.end(), true);
        judged.add(finding_of_job(all.worst, all.worst_rank, static_cast<std::size_t>(count),
                                  card_count(job)));
    }
    return judged;
}

}  // namespace gpumon
