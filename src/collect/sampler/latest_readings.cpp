#include "collect/sampler/latest_readings.hpp"

#include <algorithm>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// This is about half a minute of rows at the shortest interval. If more are waiting, nobody is
// draining them, so further rows are dropped and show as a gap.
constexpr std::size_t max_waiting_records = 32768;
constexpr std::size_t max_waiting_of_other_types = 1'000'000;

}  // namespace

event failure_event(micros t, const std::string& subject, std::optional<int> gpu,
                    const failure& why) {
    if (why.kind == failure_kind::gpu_lost && gpu) {
        return {t, event_kind::gpu_lost, formatted("GPU {} is lost: {}", *gpu, why.reason), gpu};
    }
    if (why.kind == failure_kind::error) {
        return {t, event_kind::query_failed,
                formatted("{} cannot be read for now: {}", subject, why.reason), gpu};
    }
    return {t, event_kind::unsupported, formatted("{}: {}", subject, why.reason), gpu};
}

std::string metric_subject(const task& source, metric id) {
    const std::string name(about(id).name);
    return source.gpu_index ? formatted("GPU {}: {}", *source.gpu_index, name) : name;
}

latest_readings::cells& latest_readings::cells_of(const task& source) {
    if (!source.slot) return host_;
    if (*source.slot >= gpus_.size()) gpus_.resize(*source.slot + 1);
    return gpus_[*source.slot];
}

void latest_readings::post(const task& source, const answer& found) {
    const micros t = found.asked.monotonic - origin_;
    for (event reported : found.events) {
        reported.t = t;
        events_.add(std::move(reported));
    }
    if (found.records) post_records(source, *found.records);
    if (found.failed) {
        cells& mine = cells_of(source);
        source.query.metrics.for_each([&](metric id) { mine[static_cast<std::size_t>(id)] = {}; });
        events_.fault({&source, {}},
                      failure_event(t, source.subject(), source.gpu_index, *found.failed));
        return;
    }
    if (events_.any_fault()) events_.works({&source, {}}, t, source.subject());
    post_values(source, found, t);
    if (found.energy_j || !found.power_w.empty()) post_energy(source, found, t);
}

void latest_readings::post_records(const task& source, const batch& found) {
    found.for_each([&](auto record) {
        if constexpr (requires { record.slot; }) record.slot = source.slot.value_or(0);
        if constexpr (requires { record.t; }) record.t -= origin_;
        auto& waiting = gathered_.all<decltype(record)>();
        if (time_of(record) >= nanos{} && waiting.size() < max_waiting_of_other_types)
            waiting.push_back(std::move(record));
    });
}

// A mean whose window begins before the job holds whatever ran then. That matters only if something
// did, which the first reading of utilisation tells.
bool latest_readings::is_of_earlier_work(const task& source, const answer& found, micros t) {
    if (!source.slot || t >= found.reaches_back) return false;
    for (const auto& [id, value] : found.values) {
        if (id == metric::util) was_busy_at_start_.try_emplace(*source.slot, value > 0);
    }
    const auto known = was_busy_at_start_.find(*source.slot);
    return known != was_busy_at_start_.end() && known->second;
}

void latest_readings::post_values(const task& source, const answer& found, micros t) {
    cells& mine = cells_of(source);
    for (const auto& [id, why] : found.missing) {
        if (!source.query.metrics.has(id)) continue;
        mine[static_cast<std::size_t>(id)] = {};
        if (why.reason.empty()) continue;
        events_.fault({&source, id},
                      failure_event(t, metric_subject(source, id), source.gpu_index, why));
    }
    if (is_of_earlier_work(source, found, t)) return;
    for (const auto& [id, value] : found.values) {
        if (!source.query.metrics.has(id)) continue;
        const metric_info& info = about(id);
        cell& place = mine[static_cast<std::size_t>(id)];
        if (const auto valid = info.checked(value)) {
            place = {*valid, t + 2 * std::max<micros>(info.period, interval_)};
            if (events_.any_fault()) events_.works({&source, id}, t, metric_subject(source, id));
        } else {
            place = {};
            reject(metric_subject(source, id), source, value, t);
        }
    }
}

void latest_readings::post_energy(const task& source, const answer& found, micros t) {
    if (!source.slot || gathered_.all<power_sample>().size() > max_waiting_records) return;
    for (const auto& [at, watts] : found.power_w) {
        if (const auto valid = about(metric::power).checked(watts)) {
            gathered_.add(power_sample{at - origin_, *source.slot, *valid});
        } else {
            reject(source.subject(), source, watts, t);
        }
    }
    if (!found.energy_j) return;
    if (const energy_reading reading{t, *source.slot, *found.energy_j}; reading.is_possible()) {
        gathered_.add(reading);
    } else {
        reject(source.subject(), source, *found.energy_j, t);
    }
}

void latest_readings::reject(const std::string& subject, const task& source, double value,
                             micros t) {
    auto& [gpu, count] = rejected_[subject];
    gpu = source.gpu_index;
    if (++count > 1) return;
    events_.add({t, event_kind::invalid_value,
                 formatted("{} gave {}, which cannot be true; such readings are left out", subject,
                           std::isnan(value) ? "a value" : formatted("{}", value)),
                 gpu});
}

void latest_readings::notice_jumps(const instant& now) {
    const auto before = std::exchange(last_row_, now);
    if (!before) return;
    const micros t = before->monotonic - origin_;
    const micros passed = now.monotonic - before->monotonic;
    const micros asleep = now.boot - before->boot - passed;
    const micros step = now.wall - before->wall - passed - asleep;
    if (passed > std::max<micros>(interval_ * 5 / 2, 100ms)) {
        events_.add({t, event_kind::gap,
                     formatted("no rows were taken for {}", duration_text(to_seconds(passed)))});
    }
    if (asleep > 500ms) {
        events_.add({t, event_kind::gap,
                     formatted("the machine was suspended for {}, which the times leave out",
                               duration_text(to_seconds(asleep)))});
    }
    if (std::chrono::abs(step) > 500ms) {
        events_.add({t, event_kind::clock_step,
                     formatted("the wall clock stepped by {:+.1f} s", to_seconds(step))});
    }
}

readings latest_readings::fresh_readings(const cells& from, micros t) {
    readings values;
    for (std::size_t i = 0; i < metric_count; ++i) {
        if (t < from[i].overdue_at) values.set(static_cast<metric>(i), from[i].value);
    }
    return values;
}

void latest_readings::take_row(const instant& now) {
    if (gathered_.all<row>().size() >= max_waiting_records) return;
    notice_jumps(now);
    row& taken = gathered_.all<row>().emplace_back();
    taken.t = now.monotonic - origin_;
    taken.date = std::chrono::floor<std::chrono::seconds>(now.wall).count();
    taken.host = fresh_readings(host_, taken.t);
    taken.gpus.reserve(gpus_.size());
    for (const cells& gpu : gpus_) taken.gpus.push_back(fresh_readings(gpu, taken.t));
}

void latest_readings::close(micros t) {
    for (const auto& [subject, tally] : rejected_) {
        if (tally.second == 1) continue;
        events_.add({t, event_kind::invalid_value,
                     formatted("{}: {} false readings were left out", subject, tally.second),
                     tally.first});
    }
    events_.close(t);
}

batch latest_readings::drain(micros until) {
    gathered_.until = until;
    gathered_.all<event>() = events_.take();
    batch full = std::exchange(gathered_, {});
    gathered_.all<row>().reserve(full.all<row>().size());
    return full;
}

}  // namespace gpumon
