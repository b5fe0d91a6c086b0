#include "features/limits/judge.hpp"

#include <algorithm>
#include <map>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/limits/limit_text.hpp"

namespace gpumon {
namespace {

constexpr double shortest_s = 0.25;
constexpr double noteworthy_share = 0.1;
constexpr double nearly_all = 0.9;
constexpr double min_clock_lost = 0.02;
constexpr double min_paused = 0.2;
constexpr double min_imbalance = 0.25;

// Copies are left out of the kernels' time: they need not count as utilisation.
timed_readings working_time(const behaviour_profile& profile, bool only_kernels = false) {
    timed_readings work;
    for (const auto& [is, time] : profile.parts()) {
        const bool is_other =
            is == behaviour::unknown || is == behaviour::pcie_in || is == behaviour::pcie_out;
        if (is != behaviour::idle && !(only_kernels && is_other)) work.add(time);
    }
    return work;
}

bool is_noteworthy(behaviour is, const timed_readings& time, const behaviour_profile& whole,
                   extent of) {
    const double share = time.seconds / whole.total().seconds;
    if (share >= nearly_all) return true;
    if (of == extent::part) return share >= 0.25;
    if (is == behaviour::idle) return share >= noteworthy_share && time.seconds >= 2;
    // A long start-up does not hide what limits the work itself.
    const double share_of_work = time.seconds / working_time(whole).seconds;
    if (share_of_work >= 0.5 && time.seconds >= 1.5 && share >= 0.01) return true;
    if (std::string_view(finding_id(is)) == undecided_id)
        return share_of_work >= 0.25 && share >= noteworthy_share;
    if (is != behaviour::waiting) return share >= noteworthy_share && time.seconds >= 0.5;
    const double paused = 1 - busy_share(time.evidence.means()).value_or(0);
    return share * paused >= noteworthy_share && (time.seconds >= 1.5 || share >= 0.6);
}

// A GPU that is busy two thirds of the time has two limits: its pauses, and its kernels'.
std::vector<std::pair<behaviour, timed_readings>> noteworthy_parts(const behaviour_profile& profile,
                                                                   extent of) {
    const double total_s = profile.total().seconds;
    auto parts = profile.parts();
    std::erase_if(parts, [&](const auto& part) {
        return total_s < shortest_s || !is_noteworthy(part.first, part.second, profile, of);
    });
    const auto find = [&](behaviour is) {
        return std::find_if(parts.begin(), parts.end(),
                            [&](const auto& part) { return part.first == is; });
    };
    if (const auto waiting = find(behaviour::waiting); waiting != parts.end()) {
        const timed_readings time = waiting->second;
        const double busy = busy_share(time.evidence.means()).value_or(0);
        const behaviour limit =
            busy >= 0.5 ? classify_kernels(time.evidence.means(), busy) : behaviour::mixed;
        const std::string_view id = finding_id(limit);
        if ((id == "dram_bound" || id == "compute_bound") && find(limit) == parts.end())
            parts.emplace_back(limit, time);
        return parts;
    }
    const timed_readings work = working_time(profile, true);
    const double paused = 1 - busy_share(work.evidence.means()).value_or(1);
    if (paused >= min_paused &&
        paused * work.seconds >= std::max(1.5, noteworthy_share * total_s)) {
        parts.emplace_back(behaviour::waiting, work);
    }
    return parts;
}

// GPUs of one kind that did one thing for about as long share a finding.
void add_limits(verdict& out, const history_slice& history, const std::vector<device>& gpus,
                extent of) {
    struct group {
        behaviour is;
        const device* first;
        double first_share;
        std::vector<int> indices = {};
        timed_readings time = {};
        double total_s = 0;
    };
    std::vector<group> groups;
    double max_sms = 0;
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        const auto [total_s, evidence] = history[slot].profile.total();
        max_sms = std::max(max_sms, evidence.mean(metric::sm_active).value_or(0));
        for (const auto& part : noteworthy_parts(history[slot].profile, of)) {
            const double share = part.second.seconds / total_s;
            auto same = std::find_if(groups.begin(), groups.end(), [&](const group& each) {
                return each.is == part.first && !gpus[slot].mig &&
                       each.first->name == gpus[slot].name &&
                       each.first->metrics == gpus[slot].metrics &&
                       std::abs(each.first_share - share) < 0.2;
            });
            if (same == groups.end()) same = groups.insert(same, {part.first, &gpus[slot], share});
            same->indices.push_back(gpus[slot].index);
            same->time.add(part.second);
            same->total_s += total_s;
        }
    }
    for (const group& each : groups) {
        finding found = explain(
            {each.is, *each.first, each.indices, std::min(each.time.seconds / each.total_s, 1.0),
             each.time.seconds, each.time.evidence.means(), of == extent::run,
             gpus.size() > each.indices.size() &&
                 each.time.evidence.mean(metric::sm_active) < max_sms - min_imbalance});
        if (found.id == undecided_id) {
            out.undecided.push_back(std::move(found.text));
        } else {
            out.add(std::move(found));
        }
    }
}

const char* remedy_for(std::string_view reason) {
    if (reason == "sw_power_cap")
        return "it draws all the power that it may; lower precision does more within that, and an "
               "administrator can raise the limit";
    if (reason.ends_with("thermal"))
        return "it is too hot; have its cooling checked, or use another node";
    if (reason == "sync_boost")
        return "it is held to the slowest GPU of its group; look at that one";
    return "the board or its power supply is holding it back; tell an administrator, or use "
           "another node";
}

void add_throttling(verdict& out, const history_slice& history, const std::vector<device>& gpus) {
    struct group {
        std::vector<int> indices;
        gpu_health health;
        double total_s = 0;
    };
    // By reason, and by the clock to about a fifth, so that a straggler stands alone.
    std::map<std::pair<std::size_t, long>, group> groups;
    double fastest = 0;
    for (const gpu_history& gpu : history)
        fastest = std::max(fastest, gpu.health.throttled_clock_mhz.value().value_or(1));
    for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
        gpu_health health = history[slot].health;
        const double total_s =
            gpus[slot].is_divided ? seconds_seen(history) : history[slot].profile.total().seconds;
        if (total_s < shortest_s || health.throttled_s < noteworthy_share * total_s) continue;
        // Many cards never reach their nominal maximum, so the best that this one did is fairer.
        const auto clock = health.throttled_clock_mhz.value();
        if (health.free_clock_mhz < clock.value_or(2) - 1)
            health.free_clock_mhz = gpus[slot].max_sm_clock_mhz.value_or(0);
        // hw_slowdown comes with the reason for it, which is later in the list.
        const auto top = std::max_element(health.reason_s.rbegin(), health.reason_s.rend());
        const auto reason = static_cast<std::size_t>(health.reason_s.rend() - top - 1);
        const bool costs_nothing =
            health.free_clock_mhz > 0 && clock > health.free_clock_mhz * (1 - min_clock_lost);
        if (costs_nothing && throttle_reasons.at(reason).name == "sw_power_cap") continue;
        group& same = groups[{reason, std::lround(5 * clock.value_or(0) / std::max(fastest, 1.0))}];
        same.indices.push_back(gpus[slot].index);
        same.health.add(health);
        same.total_s += total_s;
    }
    for (const auto& [key, each] : groups) {
        const double share = std::min(each.health.throttled_s / each.total_s, 1.0);
        const std::string_view name = throttle_reasons.at(key.first).name;
        finding found{"throttled", {}, each.indices, share, false, {}, share * 0.1};
        std::string loss;
        if (const auto clock = each.health.throttled_clock_mhz.value()) {
            found.evidence.emplace_back("sm_clock", *clock);
            loss = formatted(", to {:.0f} MHz", *clock);
            if (const double free = each.health.free_clock_mhz; free > *clock) {
                found.evidence.emplace_back("clock_lost", 1 - *clock / free);
                found.cost = share * (1 - *clock / free);
                loss += formatted(", {} below {:.0f}", share_text(1 - *clock / free), free);
            }
        }
        found.text = formatted("{} {} throttled ({}) {} of the time{}: {}.",
                               gpus_text(each.indices), each.indices.size() == 1 ? "was" : "were",
                               name, share_text(share), loss, remedy_for(name));
        out.add(std::move(found));
    }
}

// A GPU that waits for another inside a collective shows 100% utilisation, but few SMs.
void add_imbalance(verdict& out, const history_slice& history, const std::vector<device>& gpus) {
    for (const metric id : {metric::util, metric::sm_active}) {
        std::vector<std::pair<double, int>> loads;
        for (std::size_t slot = 0; slot < gpus.size(); ++slot) {
            const timed_readings all = history[slot].profile.total();
            const auto load = all.evidence.means()[id];
            if (load && all.seconds >= shortest_s && !gpus[slot].mig)
                loads.emplace_back(*load, gpus[slot].index);
        }
        if (loads.size() < 2) continue;
        const auto [most, busiest] = *std::max_element(
            loads.begin(), loads.end(), [](auto a, auto b) { return a.first < b.first; });
        std::erase_if(loads,
                      [top = most](const auto& each) { return each.first > top - min_imbalance; });
        if (loads.empty()) continue;
        finding found{"imbalance"};
        double least = 0;
        for (const auto& [load, index] : loads) {
            found.gpus.push_back(index);
            least += load / static_cast<double>(loads.size());
        }
        const std::string name(about(id).name);
        found.evidence = {{"most_" + name, most}, {"least_" + name, least}};
        found.cost = 1.05 * (most - least);  // just above the idling that it causes
        found.text = formatted(
            "The load was uneven, with {} {} on GPU {} but {} on {}: spread the work evenly, or "
            "ask for fewer GPUs.",
            id == metric::util ? "utilisation" : "SM activity", share_text(most), busiest,
            share_text(least), gpus_text(found.gpus));
        return out.add(std::move(found));
    }
}

}  // namespace

verdict judge(const history_slice& history, const std::vector<device>& gpus, extent of) {
    verdict out;
    add_limits(out, history, gpus, of);
    if (!gpus.empty() && out.findings.empty() && out.undecided.empty()) {
        const bool is_short = seconds_seen(history) < 3;
        out.undecided.emplace_back(
            is_short
                ? "There are too few readings to tell what limited it: run it for a few seconds."
                : "No one limit held for long: put regions around the job's parts.");
    }
    add_throttling(out, history, gpus);
    add_imbalance(out, history, gpus);
    return out;
}

}  // namespace gpumon
