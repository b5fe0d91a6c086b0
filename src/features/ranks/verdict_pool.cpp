#include "features/ranks/verdict_pool.hpp"

#include "analysis/findings/catalogue.hpp"
#include "features/ranks/shown_gpus.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_pooled_undecided = 16;

}  // namespace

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
    for (const std::string& sentence : judged.undecided) {
        std::string line = undecided::in_rank(origin.rank_name, sentence);
        if (std::ranges::count(undecided_, line) > 0) continue;
        if (undecided_.size() < max_pooled_undecided) {
            undecided_.push_back(std::move(line));
        } else {
            ++undecided_omitted_;
        }
    }
}

verdict verdict_pool::result(const summary& job) const {
    verdict judged{{}, undecided_};
    if (undecided_omitted_ > 0) judged.undecided.push_back(undecided::omitted(undecided_omitted_));
    for (const auto& [id, all] : findings_) {
        std::size_t count = 0;
        std::set<int> indices;
        for (std::size_t number = 0; number < all.is_on_gpu.size(); ++number) {
            if (!all.is_on_gpu[number]) continue;
            ++count;
            indices.insert(job.gpus[number].index);
        }
        finding found = finding_of_job(all.worst, all.worst_rank, count, card_count(job));
        found.gpus.assign(indices.begin(), indices.end());
        judged.add(std::move(found));
    }
    return judged;
}

}  // namespace gpumon
