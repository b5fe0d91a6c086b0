#include "features/ranks/merger.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "features/ranks/outcome.hpp"
#include "features/ranks/stragglers.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_job_notes = 2000;
constexpr std::size_t max_job_regions = 1000;
constexpr std::size_t regions_kept_by_rank = 8;
constexpr const char* power_prefix = "power of ";
// Ranks start and end a little apart, which is not worth a remark.
constexpr double negligible_share = 0.02;

void add_to(std::optional<double>& sum, std::optional<double> more, double share = 1) {
    if (more) sum = sum.value_or(0) + *more * share;
}

// `share` is that of the second in their time together.
void blend(metric_statistics& into, const metric_statistics& more, double share) {
    for (auto& [name, first] : into) {
        const auto id = find_metric(name);
        const auto second = id ? statistics_of(more, *id) : std::nullopt;
        if (!first || !second) {
            if (second) first = second;
            continue;
        }
        first = {std::min(first->min, second->min), std::lerp(first->mean, second->mean, share),
                 std::max(first->max, second->max)};
    }
}

void pool_passes(region_summary& into, const region_summary& more) {
    const auto a = static_cast<double>(into.count);
    const auto b = static_cast<double>(more.count);
    const double squares = std::pow(into.deviation_s.value_or(0), 2) * (a - 1) +
                           std::pow(more.deviation_s.value_or(0), 2) * (b - 1) +
                           std::pow(more.mean_s - into.mean_s, 2) * a * b / (a + b);
    if (a + b > 1) into.deviation_s = std::sqrt(squares / (a + b - 1));
    for (const auto member :
         {&region_summary::util, &region_summary::sm_active, &region_summary::dram_active}) {
        const double share = more.active_s / std::max(into.active_s + more.active_s, 1e-9);
        if (more.*member)
            into.*member =
                std::lerp((into.*member).value_or(*(more.*member)), *(more.*member), share);
    }
    into.count += more.count;
    into.unfinished += more.unfinished;
    into.time_s += more.time_s;
    into.active_s += more.active_s;
    into.mean_s = into.time_s / (a + b);
    into.activity_blurred = into.activity_blurred || more.activity_blurred;
    into.peak_memory_bytes = std::max(into.peak_memory_bytes, more.peak_memory_bytes);
}

}  // namespace

void coverage::add(micros from, micros to) {
    const auto touches = [=](const auto& span) { return span.first <= to && span.second >= from; };
    for (const auto& span : spans_) {
        if (touches(span))
            std::tie(from, to) = std::pair(std::min(from, span.first), std::max(to, span.second));
    }
    std::erase_if(spans_, touches);
    spans_.emplace_back(from, to);
}

bool coverage::has(micros t) const {
    return std::any_of(spans_.begin(), spans_.end(),
                       [=](const auto& span) { return span.first <= t && t <= span.second; });
}

double coverage::share_lacking(micros from, micros to) const {
    micros held{};
    for (const auto& [first, last] : spans_)
        held += std::max(std::min(last, to) - std::max(first, from), micros{});
    return 1 - to_seconds(held) / std::max(to_seconds(to - from), 1e-6);
}

void fresh_part::add(const row& sample) {
    for (std::size_t slot = 0; slot < gpus_.size(); ++slot) {
        gpu_part& gpu = gpus_[slot];
        const micros t = std::max(rank_.start + sample.t, micros{});
        if (const auto watts = sample.gpu(slot, metric::power)) {
            gpu.all_watts += *watts;
            if (!gpu.power_covered.has(t)) {
                gpu.fresh_watts += *watts;
                gpu.strip.add(t, load_strip::power, *watts);
            }
        }
        const auto sm = sample.gpu(slot, metric::sm_active);
        const auto load = gpu.has_sm_activity ? sm : sample.gpu(slot, metric::util);
        if (load && !gpu.covered.has(t)) gpu.strip.add(t, load_strip::load, *load);
    }
}

fresh_part merger::begin(rank_summary rank, const run_facts& facts) const {
    const auto key_for = [&](const std::string& identity) {
        const bool is_uuid = identity.starts_with("GPU-") || identity.starts_with("MIG-");
        return is_uuid ? identity : facts.host.value_or(rank.file) + '/' + identity;
    };
    const auto covered = [&](const std::string& key) {
        return covered_.contains(key) ? covered_.at(key) : coverage{};
    };
    fresh_part part;
    for (const device& gpu : facts.gpus) {
        const std::string key = key_for(gpu.identity());
        const std::string power_key =
            power_prefix + key_for(gpu.power_source.value_or(gpu.identity()));
        part.gpus_.push_back({key, power_key, covered(key), covered(power_key),
                              gpu.columns().has(metric::sm_active)});
    }
    part.rank_ = std::move(rank);
    return part;
}

// Returns whether its power is new throughout.
bool merger::add_gpu(const fresh_part::gpu_part& part, const rank_summary& rank,
                     const gpu_summary& gpu) {
    const double fresh_s =
        to_seconds(rank.elapsed) * part.covered.share_lacking(rank.start, rank.end());
    const auto [place, is_new] = gpus_.try_emplace(part.key, job_gpu{gpu});
    job_gpu& into = place->second;
    if (is_new) into.totals.energy = {.remark = gpu.energy.remark};
    power_keys_[part.key] = part.power_key;
    job_.may_count_twice = job_.may_count_twice || !gpu.uuid;
    into.totals.trends.clear();
    into.seconds += fresh_s;
    blend(into.totals.metrics, gpu.metrics, into.seconds > 0 ? fresh_s / into.seconds : 0);
    into.strip.add(part.strip);
    if (rank.rank) into.recorded_by.insert(*rank.rank);
    if (rank.rank && statistics_of(gpu.metrics, metric::job_memory).value_or(statistics{}).max > 0)
        into.used_by.insert(*rank.rank);

    const double time_share = part.power_covered.share_lacking(rank.start, rank.end());
    // A few rows say less about a short tail than its length does.
    const bool has_rows = part.all_watts > 0 && time_share * to_seconds(rank.elapsed) > 2;
    const double share = has_rows ? part.fresh_watts / part.all_watts : time_share;
    covered_[part.key].add(rank.start, rank.end());
    energy_summary& energy = energies_[part.power_key];
    if (!gpu.energy.joules) return true;
    if (!energy.method) energy.method = gpu.energy.method;
    add_to(energy.joules, gpu.energy.joules, share);
    add_to(energy.error_j, gpu.energy.error_j, time_share);
    energy.partial = energy.partial || (gpu.energy.partial && time_share > negligible_share);
    covered_[part.power_key].add(rank.start, rank.end());
    return time_share > 1 - negligible_share;
}

// A region's energy is that of all its recording's GPUs. Where two ranks record one GPU, their
// passes may or may not overlap, so the sum is unknown.
void merger::add_regions(const summary& run, bool has_own_gpus) {
    for (const region_summary& region : run.regions) {
        if (region.count == 0 ||
            (regions_.size() >= max_job_regions && !regions_.contains(region.name)))
            continue;
        const auto [place, is_new] =
            regions_.try_emplace(region.name, region_summary{.name = region.name});
        region_summary& into = place->second;
        pool_passes(into, region);
        if (!has_own_gpus && !is_new) without_energy_.insert(region.name);
        add_to(into.energy_j, region.energy_j);
        add_to(into.energy_error_j, region.energy_error_j);
        into.energy_partial = into.energy_partial || region.energy_partial;
    }
}

void merger::add_findings(const fresh_part& part, const summary& run) {
    for (const finding& found : run.judged.findings) {
        shared_finding& shared = findings_[found.id];
        if (shared.where.empty() || found.cost > shared.example.cost) {
            shared.example = found;
            shared.where = part.rank_.name();
        }
        for (std::size_t slot = 0; slot < run.gpus.size(); ++slot) {
            if (!run.gpus[slot].mig &&
                std::count(found.gpus.begin(), found.gpus.end(), run.gpus[slot].index) > 0)
                shared.gpus.insert(part.gpus_[slot].key);
        }
    }
    auto& undecided = job_.whole.judged.undecided;
    if (undecided.empty() && !run.judged.undecided.empty())
        undecided.push_back(formatted("In {}: {}", part.rank_.name(), run.judged.undecided[0]));
}

void merger::add_notes(const rank_summary& rank, const summary& run) {
    summary& whole = job_.whole;
    for (event happened : run.events) {
        const bool explains = run.exit_code != 0 && (happened.kind == event_kind::suspects ||
                                                     happened.kind == event_kind::cuda_error);
        if ((prominence_of(happened) == prominence::routine && !explains) ||
            happened.kind == event_kind::other_rank)
            continue;
        // A fault of the hardware is worth more than the limit.
        if (whole.events.size() >= max_job_notes * (happened.kind == event_kind::xid ? 2 : 1))
            continue;
        happened.t += rank.start;
        happened.text = rank.name() + ": " + happened.text;
        whole.events.push_back(std::move(happened));
    }
    whole.messages_omitted += run.messages_omitted;
    whole.lost_marks += run.lost_marks;
    for (const message& said : run.messages) {
        if (whole.messages.size() < max_job_notes) {
            whole.messages.push_back({said.t + rank.start, rank.name() + ": " + said.text});
        } else {
            ++whole.messages_omitted;
        }
    }
}

void merger::add(fresh_part part, const summary& run) {
    rank_summary& rank = part.rank_;
    rank.elapsed = run.elapsed;
    rank.exit_code = run.exit_code;
    rank.signal = run.signal;
    rank.timed_out = run.timed_out;
    rank.complete = run.complete;
    for (std::size_t i = 0; i < std::min(run.regions.size(), regions_kept_by_rank); ++i)
        rank.region_s.emplace_back(run.regions[i].name, run.regions[i].time_s);
    rank.command = run.command;
    bool has_own_gpus = true;
    for (std::size_t slot = 0; slot < run.gpus.size(); ++slot)
        has_own_gpus = add_gpu(part.gpus_.at(slot), rank, run.gpus[slot]) && has_own_gpus;
    add_regions(run, has_own_gpus);
    add_findings(part, run);
    add_notes(rank, run);
    summary& whole = job_.whole;

    add_to(whole.user_s, run.user_s);
    add_to(whole.system_s, run.system_s);
    whole.elapsed = std::max(whole.elapsed, rank.end());
    whole.energy_partial = whole.energy_partial || run.gpus.empty();
    job_.ranks.push_back(std::move(rank));
}

void merger::remark(std::string text) {
    job_.whole.events.push_back({{}, event_kind::gap, std::move(text)});
}

// A sensor's energy goes to the GPU that has it, or else to one that it covers.
void merger::settle_energy() {
    summary& whole = job_.whole;
    for (const bool owners : {true, false}) {
        for (auto& [key, gpu] : gpus_) {
            if ((power_keys_[key] == power_prefix + key) != owners) continue;
            auto unclaimed = energies_.extract(power_keys_[key]);
            if (!unclaimed) {
                std::erase_if(gpu.totals.metrics, [](const auto& each) {
                    return each.first == about(metric::power).name;
                });
                continue;
            }
            unclaimed.mapped().remark = gpu.totals.energy.remark;
            const energy_summary& energy = gpu.totals.energy = unclaimed.mapped();
            add_to(whole.energy_j, energy.joules);
            add_to(whole.energy_error_j, energy.error_j);
            whole.energy_partial = whole.energy_partial || energy.partial || !energy.joules;
        }
    }
}

job_summary merger::finish(int expected_ranks) && {
    summary& whole = job_.whole;
    std::set<std::optional<std::string>> hosts;
    std::vector<bool> is_there(static_cast<std::size_t>(expected_ranks));
    for (const rank_summary& each : job_.ranks) {
        hosts.insert(each.host);
        if (each.rank) is_there.at(static_cast<std::size_t>(*each.rank)) = true;
    }
    job_.host_count = hosts.size();
    for (int rank = 0; expected_ranks > 1 && rank < expected_ranks; ++rank) {
        if (!is_there[static_cast<std::size_t>(rank)]) job_.missing_ranks.push_back(rank);
    }
    settle_energy();
    job_.may_count_twice = job_.may_count_twice && job_.ranks.size() > 1;
    for (auto& [key, gpu] : gpus_) job_.gpus.push_back(std::move(gpu));
    const auto order = [](const job_gpu& gpu) {
        return std::tuple(gpu.totals.host.value_or("").size(), gpu.totals.host, gpu.totals.index,
                          gpu.totals.mig);
    };  // n9 before n10
    std::stable_sort(job_.gpus.begin(), job_.gpus.end(),
                     [&](const job_gpu& a, const job_gpu& b) { return order(a) < order(b); });
    double cards = 0;
    for (job_gpu& gpu : job_.gpus) {
        gpu.strip.widen_to(whole.elapsed);
        whole.gpus.push_back(gpu.totals);

        cards += gpu.totals.mig ? 0 : 1;
    }

    for (auto& [name, region] : regions_) {
        if (without_energy_.contains(name)) region.energy_j = region.energy_error_j = std::nullopt;
        whole.regions.push_back(std::move(region));
    }
    std::stable_sort(whole.regions.begin(), whole.regions.end(),
                     [](const auto& a, const auto& b) { return a.time_s > b.time_s; });
    for (auto& [id, shared] : findings_) {
        const auto count = static_cast<double>(shared.gpus.size());
        finding& found = shared.example;
        found.text = formatted("On {:.0f} of {:.0f} GPUs; worst in {}: {}", count, cards,
                               shared.where, found.text);
        found.evidence.emplace_back("gpu_count", count);
        found.cost *= std::sqrt(count / std::max(cards, 1.0));
        whole.judged.add(std::move(found));
    }
    settle_outcome(job_);
    whole.energy_partial = whole.energy_partial && whole.energy_j;
    add_stragglers(job_);
    const auto earlier = [](const auto& a, const auto& b) { return a.t < b.t; };
    std::stable_sort(whole.events.begin(), whole.events.end(), earlier);
    std::stable_sort(whole.messages.begin(), whole.messages.end(), earlier);
    std::stable_sort(job_.ranks.begin(), job_.ranks.end(),
                     [](const auto& a, const auto& b) { return a.rank < b.rank; });
    return std::move(job_);
}

}  // namespace gpumon
