#include "features/stacks/blame.hpp"

#include <set>

#include "analysis/statistics/running_mean.hpp"
#include "base/text/strings.hpp"
#include "features/stacks/feeders.hpp"
#include "features/stacks/known_frames.hpp"
#include "features/stacks/proven_stalls.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// Less than this on a line may be an error in the bounds of a pause.
constexpr double min_line_s = 0.075;
constexpr std::size_t max_worker_lines = 3;
constexpr double min_worker_samples = 5;
// A recurring stall may lie this far from the loop's work.
constexpr nanos longest_way_to_stall = 500ms;

// These cost more the first time, so that time is start-up's even if they recur.
bool has_first_time_cost(cause why) {
    return why == cause::compiling || why == cause::importing || why == cause::loading;
}

// 0 if the thread's GPUs never paused.
double watts_in_pauses(const ledger_page& account, thread_key thread) {
    ledger_entry paused;
    for (const auto& [key, entry] : account.entries) {
        if (key.thread == thread && key.level == load_level::paused) paused.merge(entry);
    }
    return paused.seconds > 0 ? paused.joules / paused.seconds : 0;
}

}  // namespace

std::vector<worker_line> idle_blame::workers_of(const ledger_page& account, thread_key feeder,
                                                const activity& waiting) const {
    // A sleeping thread is a worker only if nothing else could be, since loggers sleep too.
    std::set<thread_key> others;
    for (const auto& [key, entry] : account.entries) {
        if (key.thread != feeder && key.thread.pid == feeder.pid &&
            !activities_[key.activity].is_blocked)
            others.insert(key.thread);
    }
    std::map<std::tuple<std::string, int, std::string>, std::map<int, double>> lines;
    ledger_entry all;
    for (const auto& [key, entry] : account.entries) {
        const activity& what = activities_[key.activity];
        const bool is_related =
            key.thread != feeder && (key.thread.pid == feeder.pid || !processes_.has_gpu_user());
        // A loader's own frames, such as those that pin memory, are no place to change.
        const bool is_worker = waiting.why == cause::loading
                                   ? what.why == cause::loading && what.own_cause != cause::loading
                                   : what.why != cause::sleeping || others.size() == 1;
        if (!is_related || !is_worker || what.is_blocked || what.via == known_via::gil) continue;
        lines[{what.file, what.line, what.function}][key.activity] += entry.seconds;
        all.merge(entry);
    }
    std::vector<worker_line> workers;
    if (all.samples < min_worker_samples) return workers;
    for (const auto& [place, by_activity] : lines) {
        const auto most =
            std::ranges::max_element(by_activity, {}, [](const auto& each) { return each.second; });
        const activity& what = activities_[most->first];
        workers.push_back({what.file, what.line, what.function,
                           std::string(name_of(what.own_cause)), unless_empty(what.own_via)});
        for (const auto& [number, seconds] : by_activity)
            workers.back().share += seconds / all.seconds;
    }
    std::ranges::stable_sort(workers, std::greater{}, &worker_line::share);
    workers.resize(std::min(workers.size(), max_worker_lines));
    return workers;
}

fed_gpus idle_blame::blame_thread(const ledger_page& account, thread_key feeder,
                                  double paused_watts) const {
    const job_process* process = processes_.find(feeder.pid);
    fed_gpus fed{{}, process != nullptr ? process->rank : std::nullopt};
    for (const std::size_t slot : processes_.slots_of(feeder.pid, gpus_))
        fed.indices.push_back(gpus_[slot].index);

    thread_account own;
    for (const auto& [key, entry] : account.entries) {
        if (key.thread != feeder) continue;
        own[key.level][key.activity] = entry;
        fed.seen_s += entry.seconds;
        fed.idle_s += entry.seconds - entry.busy_s;
        if (activities_[key.activity].role == gpu_role::launch && key.level != load_level::paused)
            fed.launching_s += entry.seconds;
    }
    const auto stalls = prove_stalls(std::move(own), activities_, paused_watts);
    double all_pauses = 0;
    for (const auto& [number, time] : stalls) all_pauses += static_cast<double>(time.pauses);
    for (const auto& [number, time] : stalls) {
        // A line that runs beside other lines' pauses catches a little of each.
        const bool has_only_edges = time.pauses == 0 && time.paused_s > 0.9 * time.idle_s;
        if (time.idle_s < min_line_s * (has_only_edges ? 1 + all_pauses : 1)) continue;
        const activity& what = activities_[number];
        const bool is_unsure = what.role == gpu_role::unclear && fed.launching_s > 0 &&
                               time.unsure_s > time.idle_s / 2;
        const bool is_lower_bound = time.bounded_s > time.idle_s / 4;
        const bool is_counted =
            time.pauses > 0 && time.paused_s > 0.9 * time.idle_s && !is_lower_bound;
        fed.lines.push_back(
            {.file = what.file,
             .line = what.line,
             .function = what.function,
             .cause = is_unsure ? std::nullopt : std::optional(std::string(name_of(what.why))),
             .via = unless_empty(what.via),
             .time_s = time.idle_s,
             .energy_j = time.joules,
             .is_lower_bound = is_lower_bound,
             .pauses = is_counted ? std::optional(time.pauses) : std::nullopt,
             .stack = activities_.typical_stack(number),
             .autotuning_s = time.autotuning_s,
             .is_blocked = what.is_blocked,
             .paused_s = time.paused_s});
        if (what.waits_for_input() || what.via == known_via::gil || what.via == known_via::join ||
            what.via == known_via::pool ||
            (what.why == cause::waiting && what.via.ends_with(".backward")))
            fed.lines.back().workers = workers_of(account, feeder, what);
    }
    return fed;
}

std::vector<fed_gpus> idle_blame::during(time_interval span) const {
    const ledger_page account = ledger_.sum(span.begin, span.end);
    const ledger_page surroundings = ledger_.sum(span.begin - 1s, span.end + 1s);
    std::map<std::vector<int>, std::vector<fed_gpus>> by_gpus;
    for (const thread_key feeder : find_feeders(account, activities_, processes_)) {
        fed_gpus fed = blame_thread(account, feeder, watts_in_pauses(surroundings, feeder));
        if (!fed.indices.empty()) by_gpus[fed.indices].push_back(std::move(fed));
    }
    std::vector<fed_gpus> all;
    for (const auto& [indices, feeders] : by_gpus) {
        // Processes that feed a GPU at the same time share its idle time.
        double seen_s = 0;
        for (const fed_gpus& each : feeders) seen_s += each.seen_s;
        const double share =
            feeders.size() > 1 ? std::min(to_seconds(span.length()) / seen_s, 1.0) : 1;
        fed_gpus& sum = all.emplace_back(
            fed_gpus{indices, feeders.size() == 1 ? feeders[0].rank : std::nullopt});
        for (const fed_gpus& each : feeders) {
            for (const idle_line& line : each.lines) add_idle_line(sum.lines, line, share, share);
            sum.seen_s += each.seen_s * share;
            sum.idle_s += each.idle_s * share;
            sum.launching_s += each.launching_s * share;
        }
        keep_longest_lines(sum.lines);
    }
    return all;
}

nanos idle_blame::after_first_compilation(time_interval work,
                                          std::span<const thread_key> feeders) const {
    for (const ledger::slot& page : ledger_.between(work.begin, work.end)) {
        const bool has_other_activity =
            std::ranges::any_of(page.value.entries, [&](const auto& each) {
                return each.first.level != load_level::paused &&
                       activities_[each.first.activity].why != cause::compiling &&
                       std::ranges::count(feeders, each.first.thread) > 0;
            });
        if (has_other_activity) return std::max<nanos>(page.begin, work.begin);
    }
    return work.begin;
}

nanos idle_blame::before_teardown(time_interval work, std::span<const thread_key> feeders) const {
    nanos end = work.end;
    const auto last_pages = ledger_.between(std::max(work.begin, work.end - 1500ms), work.end);
    for (auto page = last_pages.rbegin(); page != last_pages.rend(); ++page) {
        for (const auto& [key, entry] : page->value.entries) {
            if (std::ranges::count(feeders, key.thread) == 0) continue;
            const gpu_role role = activities_[key.activity].role;
            if (key.level == load_level::paused) {
                end = page->begin;
            } else if (role == gpu_role::launch || role == gpu_role::synchronise) {
                return std::max<nanos>(end, page->begin);
            }
        }
    }
    return work.end;
}

std::optional<time_interval> idle_blame::with_recurring_pauses(time_interval work,
                                                               time_interval run) const {
    const ledger_page account = ledger_.sum(work.begin, work.end);
    const std::vector<thread_key> feeders = find_feeders(account, activities_, processes_);
    if (feeders.empty()) return std::nullopt;
    const auto is_paused_feeder = [&](const ledger_key& key) {
        return key.level == load_level::paused && std::ranges::count(feeders, key.thread) > 0;
    };
    work.begin = after_first_compilation(work, feeders);
    work.end = before_teardown(work, feeders);
    // The pauses at the two ends reach a little into `work`, and must not vouch for themselves.
    std::vector<int> recurring;
    for (const auto& [key, entry] : ledger_.sum(work.begin + 300ms, work.end - 300ms).entries) {
        if (is_paused_feeder(key) && entry.pauses > 0) recurring.push_back(key.activity);
    }
    const auto has_recurring_stall = [&](const ledger::slot& page, bool is_first_time) {
        return std::ranges::any_of(page.value.entries, [&](const auto& each) {
            const activity& what = activities_[each.first.activity];
            return is_paused_feeder(each.first) &&
                   !(is_first_time && has_first_time_cost(what.why)) &&
                   std::ranges::any_of(recurring, [&](int number) {
                       return stall_key(activities_[number]) == stall_key(what);
                   });
        });
    };
    time_interval loop = work;
    for (const ledger::slot& page : ledger_.between(work.end, run.end)) {
        if (page.begin > loop.end + longest_way_to_stall) break;
        if (has_recurring_stall(page, false)) loop.end = std::min<nanos>(page.end, run.end);
    }
    const auto before = ledger_.between(run.begin, work.begin);
    for (auto page = before.rbegin(); page != before.rend(); ++page) {
        if (page->end < loop.begin - longest_way_to_stall) break;
        if (has_recurring_stall(*page, true)) loop.begin = std::max<nanos>(page->begin, run.begin);
    }
    return loop;
}

std::vector<idle_line> average_lines(const std::vector<fed_gpus>& all, bool has_energy) {
    std::size_t gpu_count = 0;
    for (const fed_gpus& each : all) gpu_count += each.indices.size();
    std::vector<idle_line> lines;
    for (const fed_gpus& each : all) {
        for (const idle_line& line : each.lines)
            add_idle_line(
                lines, line,
                static_cast<double>(each.indices.size()) / static_cast<double>(gpu_count));
    }
    for (idle_line& line : lines) {
        if (!has_energy) line.energy_j.reset();
    }
    keep_longest_lines(lines);
    return lines;
}

}  // namespace gpumon
