// Pools the events of ranks that are worth showing, each led by its rank's name.
#include "features/ranks/placement.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

class events_pool final : public pool {
public:
    void merge(summary& job, const summary& rank, const rank_placement& place) override {
        for (event happened : rank.events) {
            // A fault of the hardware gets in even when the others have used up the room.
            const std::size_t room = max_events * (happened.kind == event_kind::xid ? 2 : 1);
            if (!is_worth_showing(happened, rank.exit_code) ||
                happened.kind == event_kind::other_rank || job.events.size() >= room)
                continue;
            happened.t += place.rank.start;
            happened.text = place.rank.name() + ": " + happened.text;
            job.events.push_back(std::move(happened));
        }
    }

    void finish(summary& job) override { std::ranges::stable_sort(job.events, {}, &event::t); }

private:
    static constexpr std::size_t max_events = 2000;
};

}  // namespace

std::unique_ptr<pool> events_feature::make_pool() { return std::make_unique<events_pool>(); }

}  // namespace gpumon
