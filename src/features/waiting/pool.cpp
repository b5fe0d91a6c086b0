// Gathers the accounts of every recording's ranks, and compares them.
#include "analysis/findings/catalogue.hpp"
#include "features/ranks/placement.hpp"
#include "features/waiting/compare_ranks.hpp"

namespace gpumon {
namespace {

class waiting_pool final : public pool {
public:
    void merge(summary& /*job*/, const summary& rank, const rank_placement& place) override {
        for (const std::string& sentence : rank.undecided_of_ranks)
            superseded_.insert(undecided::in_rank(place.rank.name(), sentence));
        if (!rank.accounts) return;
        for (rank_account account : *rank.accounts) {
            account.start = place.rank.start;
            keep_if_last_try(std::move(account));
        }
        // Runs that no launcher has numbered are ranks only if NCCL says so.
        are_numbered_ = are_numbered_ && (place.rank.rank || rank.accounts->size() > 1 ||
                                          !rank.accounts->front().counts.empty());
    }

    void finish(summary& job) override {
        // A recording of several ranks has drawn conclusions from those alone.
        std::erase_if(job.judged.findings, [](const finding& found) {
            return found.id == finding_id::straggler || found.id == finding_id::hang;
        });
        std::erase_if(job.judged.undecided,
                      [&](const std::string& each) { return superseded_.contains(each); });
        if (accounts_.empty() || !are_numbered_) return;
        rank_accounts ranks;
        for (const auto& [rank, account] : accounts_) ranks.push_back(&account);
        // What is unclear of the whole job comes before what is unclear of single ranks.
        std::vector<std::string>& unclear = job.judged.undecided;
        const auto of_single_ranks = std::ssize(unclear);
        compare_ranks(job, ranks);
        std::rotate(unclear.begin(), unclear.begin() + of_single_ranks, unclear.end());
    }

private:
    // A requeued job has several recordings of each rank.
    void keep_if_last_try(rank_account account) {
        const auto known = accounts_.find(account.rank);
        if (known == accounts_.end() || known->second.start < account.start)
            accounts_.insert_or_assign(account.rank, std::move(account));
    }

    std::map<int, rank_account> accounts_;
    std::set<std::string> superseded_;
    bool are_numbered_ = true;
};

}  // namespace

std::unique_ptr<pool> waiting_feature::make_pool() { return std::make_unique<waiting_pool>(); }

}  // namespace gpumon
