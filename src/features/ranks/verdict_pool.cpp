#include "features/ranks/verdict_pool.hpp"

#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "features/ranks/shown_gpus.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_pooled_undecided = 16;

}  // namespace

verdict_origin::verdict_origin(const summary& of_rank, const rank_placement& place)
    : rank_name(place.rank.name()), rank(place.rank.rank) {
    for (std::size_t slot = 0; slot < of_rank.gpus.size(); ++slot) {
        if (!of_rank.gpus[slot].mig)
            card_numbers[of_rank.gpus[slot].index] = place.gpus[slot].number;
    }
}

void verdict_pool::add(const verdict& judged, const verdict_origin& origin) {
    for (const finding& found : judged.findings) {
        const auto [entry, is_new] =
            findings_.try_emplace({found.id, found.location ? found.location->text(SIZE_MAX) : "",
                                   found.via.value_or("")});
        pooled& all = entry->second;
        ++all.rank_count;
        if (is_new || found.priority > all.worst.priority) {
            all.worst = found;
            all.worst_rank = origin.rank_name;
            if (!all.worst.rank) all.worst.rank = origin.rank;
        }
        for (const auto& [index, number] : origin.card_numbers) {
            if (std::ranges::count(found.gpus, index) == 0) continue;
            all.is_on_gpu.resize(std::max(all.is_on_gpu.size(), number + 1));
            all.is_on_gpu[number] = true;
        }
    }
    for (const std::string& sentence : judged.undecided) {
        const auto known = std::ranges::find(undecided_, sentence, &pooled_sentence::text);
        if (known != undecided_.end()) {
            if (known->first_rank != origin.rank_name) ++known->other_ranks;
        } else if (undecided_.size() < max_pooled_undecided) {
            undecided_.push_back({sentence, origin.rank_name});
        } else {
            ++undecided_omitted_;
        }
    }
}

verdict verdict_pool::result(const summary& job) const {
    verdict judged;
    for (const auto& [text, first_rank, other_ranks] : undecided_) {
        const std::string others = other_ranks > 0 ? formatted(" and {} more", other_ranks) : "";
        judged.undecided.push_back(undecided::in_rank(first_rank + others, text));
    }
    if (undecided_omitted_ > 0) judged.undecided.push_back(undecided::omitted(undecided_omitted_));
    for (const auto& [key, all] : findings_) {
        std::size_t count = 0;
        std::set<int> indices;
        for (std::size_t number = 0; number < all.is_on_gpu.size(); ++number) {
            if (!all.is_on_gpu[number]) continue;
            ++count;
            indices.insert(job.gpus[number].index);
        }
        finding found = finding_of_job(all.worst, all.worst_rank, count, card_count(job));
        found.gpus.assign(indices.begin(), indices.end());
        if (all.rank_count > 1) found.rank.reset();
        judged.add(std::move(found));
    }
    return judged;
}

}  // namespace gpumon
