#include "features/waiting/find_hang.hpp"

#include "analysis/findings/rank_evidence.hpp"
#include "features/waiting/call_order.hpp"
#include "features/waiting/hang_text.hpp"
#include "features/waiting/whereabouts.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;
using hang_type = evidence::hang::type;

// With no --stall to say what is too long, a wait must last this long, and twice as long as any
// earlier one of its rank.
constexpr micros min_unwatched_hang = 5s;
constexpr std::size_t max_moments_tried = 16;

struct rank_in_hang {
    const rank_account* rank;
    rank_whereabouts where;
    rank_in_calls calls;
    const char* state = hang_state::unknown;

    // NCCL only queues a call, so the rank may have gone on from that line to where it now is.
    const rank_place* place() const {
        const auto call = rank->places_of_calls.find(calls.frame);
        const bool is_in_call = call != rank->places_of_calls.end() && state != hang_state::ended;
        return is_in_call ? &rank->place(call->second) : where.place;
    }
    std::optional<std::string> collective() const {
        if (calls.waits_in) return calls.waits_in;
        const bool is_waiting = state == hang_state::waiting || state == hang_state::different;
        if (!is_waiting) return calls.lacks;
        if (where.place != nullptr && !where.place->collective.empty())
            return where.place->collective;
        return std::nullopt;
    }
};

struct examined_moment {
    hang_summary hang;
    hang_type kind = hang_type::all_wait;
    bool is_likely = false;
};

std::size_t count_in_state(const std::vector<rank_in_hang>& ranks, std::string_view state) {
    return static_cast<std::size_t>(
        std::ranges::count_if(ranks, [&](const auto& each) { return each.state == state; }));
}

void set_states(std::vector<rank_in_hang>& ranks) {
    wait_level top = wait_level::unclear;
    for (const rank_in_hang& each : ranks) {
        if (each.where.place != nullptr && !each.where.has_ended)
            top = std::max(top, each.where.place->level);
    }
    // An unclear line is taken for a wait only if no rank is in a surer one.
    const wait_level waiting_from = std::min(top, wait_level::for_device);
    const bool is_any_working = std::ranges::any_of(ranks, [](const rank_in_hang& each) {
        return each.where.place != nullptr && each.where.place->level == wait_level::own_work &&
               !each.where.has_ended && !each.calls.waits_in;
    });
    for (rank_in_hang& each : ranks) {
        const rank_place* place = each.where.place;
        const auto& [waits_in, lacks, differs, last, frame] = each.calls;
        if (each.where.has_ended) {
            each.state = hang_state::ended;
        } else if (waits_in) {
            each.state = differs ? hang_state::different : hang_state::waiting;
        } else if (lacks && is_any_working && place != nullptr &&
                   place->level == wait_level::for_device) {
            // A pipeline's stage may be stuck in a receive, and receives are not counted.
            each.state = hang_state::waiting;
        } else if (lacks) {
            // NCCL connects the ranks at a collective's first use, before it queues the call.
            const bool is_connecting = place != nullptr && !place->collective.empty();
            each.state = is_connecting ? hang_state::different : hang_state::late;
        } else if (place != nullptr) {
            each.state = place->level >= waiting_from ? hang_state::waiting : hang_state::late;
        }
    }
}

std::vector<rank_group> groups_of(const std::vector<rank_in_hang>& ranks) {
    std::vector<rank_group> groups;
    std::map<std::tuple<std::string_view, std::string, std::string_view, int>, std::size_t> places;
    for (const rank_in_hang& each : ranks) {
        rank_group made{{}, each.state, each.collective()};
        const rank_place* place = each.place();
        if (place != nullptr) {
            made.file = place->file;
            made.line = place->line;
            made.function = place->function;
        }
        const std::string_view file = place != nullptr ? place->file : std::string_view();
        const auto [entry, is_new] = places.try_emplace(
            {each.state, made.collective.value_or(""), file, made.line}, groups.size());
        if (is_new) groups.push_back(std::move(made));
        groups[entry->second].ranks.push_back(each.rank->rank);
    }
    return groups;
}

// Where all ranks wait and no counts say which is odd, it is those that wait apart from the largest
// group. Returns whether that is only a guess, as they may be in one collective from different
// lines.
bool mark_smaller_groups(std::vector<rank_group>& groups) {
    std::ranges::stable_sort(groups, std::greater{}, [](const rank_group& each) {
        return std::pair(each.state == hang_state::waiting, each.ranks.size());
    });
    bool is_guess = false;
    for (std::size_t i = 1; i < groups.size() && groups[i].state == hang_state::waiting; ++i) {
        const auto& usual = groups[0].collective;
        is_guess = is_guess || !usual || !groups[i].collective || usual == groups[i].collective;
        groups[i].state = hang_state::different;
    }
    const bool is_tie = groups.size() > 1 && groups[1].state == hang_state::different &&
                        groups[1].ranks.size() == groups[0].ranks.size();
    if (is_tie) groups[0].state = hang_state::different;
    return is_guess;
}

// From when the first of the ranks that wait began to, until the last was seen waiting.
time_interval time_of_wait(const std::vector<rank_in_hang>& ranks, micros t) {
    time_interval span{t, t};
    for (const rank_in_hang& each : ranks) {
        const bool is_waiting =
            each.state == hang_state::waiting || each.state == hang_state::different;
        if (is_waiting && each.where.stay)
            span = {std::min(span.begin, each.where.stay->begin),
                    std::max(span.end, each.where.stay->end)};
    }
    return span;
}

std::optional<examined_moment> examine_moment(const summary& job, const rank_accounts& accounts,
                                              micros t) {
    const std::vector<rank_in_calls> calls = compare_calls(accounts, t);
    std::vector<rank_in_hang> ranks;
    for (std::size_t i = 0; i < accounts.size(); ++i) {
        ranks.push_back(
            {accounts[i], find_whereabouts(*accounts[i], t, job.whole_run().elapsed), calls[i]});
    }
    set_states(ranks);
    const auto any = [&](auto holds) { return std::ranges::any_of(ranks, holds); };
    const bool has_counts = any([](const auto& each) { return each.calls.waits_in.has_value(); });
    const auto waits_at = [&](wait_level level) {
        return any([&](const rank_in_hang& each) {
            return !each.where.has_ended && each.where.place != nullptr &&
                   each.where.place->level >= level;
        });
    };
    if (count_in_state(ranks, hang_state::waiting) + count_in_state(ranks, hang_state::different) ==
        0)
        return std::nullopt;

    const time_interval wait = time_of_wait(ranks, t);
    examined_moment made{{t, floor_micros(wait.begin), floor_micros(wait.end), groups_of(ranks)}};
    std::vector<rank_group>& groups = made.hang.groups;
    made.is_likely = !has_counts && !waits_at(wait_level::for_device);
    if (count_in_state(ranks, hang_state::ended) > 0) {
        made.kind = hang_type::ended;
    } else if (count_in_state(ranks, hang_state::late) > 0) {
        made.kind = hang_type::late;
    } else {
        // Each may wait on one communicator for a rank that waits on another.
        const bool is_circle =
            any([](const auto& each) { return each.calls.waits_in && each.calls.lacks; });
        if (!has_counts || is_circle)
            made.is_likely = mark_smaller_groups(groups) || made.is_likely;
        if (std::ranges::count(groups, hang_state::different, &rank_group::state) > 0) {
            made.kind = hang_type::different_collective;
        } else if (!job.missing_ranks.empty() || count_in_state(ranks, hang_state::unknown) > 0) {
            made.kind = hang_type::unrecorded;
        } else if (!waits_at(wait_level::in_collective) &&
                   !(calls[0].last && waits_at(wait_level::for_device))) {
            return std::nullopt;  // nothing says that they wait for each other
        } else if (calls[0].last) {
            groups[0].collective = *calls[0].last + " or an earlier one";
        }
    }
    std::ranges::stable_sort(groups, std::greater{}, [](const rank_group& each) {
        return std::tuple(each.state == hang_state::waiting, each.state != hang_state::unknown,
                          each.ranks.size());
    });
    return made;
}

// A moment in the wait with which the rank's recording ends, if that is unusually long.
std::optional<micros> moment_of_last_wait(const rank_account& rank) {
    if (!rank.is_open_ended && !rank.has_failed) return std::nullopt;
    std::optional<micros> found;
    micros longest{};
    for (const rank_stay& each : rank.stays) {
        if (rank.place(each.place).level < wait_level::for_device) continue;
        const micros length = each.end - each.begin;
        // A rank that fails takes a few seconds to end.
        if (length >= std::max(min_unwatched_hang, 2 * longest) &&
            each.end >= rank.stays.back().end - (rank.is_open_ended ? 0s : 5s))
            found = rank.start + each.begin + std::max(min_unwatched_hang, longest) - 1s;
        if (!rank.place(each.place).is_setup) longest = std::max(longest, length);
    }
    return found;
}

struct hang_moment {
    micros t;
    bool is_alarm;
};

// The latest first. A thousand ranks raise the alarm within a second, and the last of them counts.
std::vector<hang_moment> moments_to_try(const rank_accounts& ranks) {
    std::vector<hang_moment> all;
    for (const rank_account* rank : ranks) {
        for (const micros t : rank->alarms) all.push_back({rank->start + t, true});
        if (const auto t = moment_of_last_wait(*rank)) all.push_back({*t, false});
    }
    std::ranges::stable_sort(all, std::greater{}, &hang_moment::t);
    std::vector<hang_moment> apart;
    for (const hang_moment& each : all) {
        if (apart.size() == max_moments_tried) break;
        if (apart.empty() || each.t < apart.back().t - 500ms) apart.push_back(each);
    }
    return apart;
}

const rank_group* only_odd_group(const examined_moment& seen) {
    const char* state = seen.kind == hang_type::ended  ? hang_state::ended
                        : seen.kind == hang_type::late ? hang_state::late
                                                       : hang_state::different;
    const auto& groups = seen.hang.groups;
    if (std::ranges::count(groups, state, &rank_group::state) != 1) return nullptr;
    return &*std::ranges::find(groups, state, &rank_group::state);
}

}  // namespace

void add_hang(summary& job, const rank_accounts& ranks) {
    if (ranks.size() + job.missing_ranks.size() < 2 ||
        std::ranges::none_of(ranks, &rank_account::communicates))
        return;
    // Ranks time out and end as a hang goes on, so it is described as early as it was noticed.
    std::optional<examined_moment> found;
    for (const auto& [t, is_alarm] : moments_to_try(ranks)) {
        if (found && t < found->hang.since) break;
        auto seen = examine_moment(job, ranks, t);
        if (!seen) continue;
        // All the ranks of a job with a very long step wait too.
        const bool names_none =
            seen->kind == hang_type::all_wait || seen->kind == hang_type::unrecorded;
        if (names_none && (found || !is_alarm)) continue;
        if (found) seen->hang.until = std::max(seen->hang.until, found->hang.until);
        found = std::move(seen);
    }
    if (!found) return;
    hang_summary& hang = job.hang.emplace(found->hang);
    const auto all = [&](auto holds) { return std::ranges::all_of(ranks, holds); };
    const bool has_succeeded =
        all([](auto* rank) { return !rank->is_open_ended && !rank->has_failed; });
    // Without samples, nothing says whether the wait has ended.
    const bool has_gone_on =
        hang.until > hang.since && std::ranges::any_of(ranks, [&](auto* rank) {
            return rank->waits && rank->start + rank->waits->end > hang.until + 5s;
        });
    hang.is_over = has_succeeded || has_gone_on;
    const bool is_current =
        !hang.is_over && std::ranges::any_of(ranks, &rank_account::is_open_ended);
    evidence::hang seen{.kind = found->kind,
                        .groups = hang_groups_text(hang.groups, job.missing_ranks),
                        .t_s = to_seconds(hang.t),
                        .seconds = to_seconds(hang.until - hang.since),
                        .run_s = to_seconds(job.whole_run().elapsed),
                        .is_current = is_current,
                        .is_over = hang.is_over,
                        .is_likely = found->is_likely};
    if (const rank_group* odd = only_odd_group(*found)) {
        if (odd->ranks.size() == 1) seen.rank = odd->ranks[0];
        if (odd->file) seen.place = {*odd->file, odd->line};
    }
    job.judged.add(finding_of(seen));
}

}  // namespace gpumon
