#include "features/node_energy/collector/node_meter.hpp"

#include <unistd.h>

#include <sstream>

#include "base/os/fd.hpp"
#include "collect/providers/machine.hpp"

namespace gpumon {
namespace {

// Cray's counters move ten times a second, so one may show this much more time than has passed.
constexpr double counter_step_s = 0.1;

// /proc/stat begins with "cpu", and the ticks spent in user code, niced code and the kernel.
std::optional<double> cpu_time_of_node(const std::string& root) {
    std::istringstream text(read_file(root + "/proc/stat").value_or(""));
    std::string label;
    std::uint64_t user = 0;
    std::uint64_t nice = 0;
    std::uint64_t system = 0;
    if (!(text >> label >> user >> nice >> system)) return std::nullopt;
    return static_cast<double>(user + nice + system) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

std::optional<double> joules_between(const energy_counter& counter, std::uint64_t before,
                                     std::uint64_t after, micros duration) {
    const double max_j = counter.max_watts * (to_seconds(duration) + counter_step_s);
    if (counter.range && max_j >= static_cast<double>(*counter.range) * counter.joules_per_count)
        return std::nullopt;
    if (after < before && counter.range < before) return std::nullopt;
    const std::uint64_t counts = after - before + (after < before ? *counter.range : 0);
    // A reset looks like a wrap, but gives far too much.
    const double joules = static_cast<double>(counts) * counter.joules_per_count;
    return joules <= max_j ? std::optional(joules) : std::nullopt;
}

}  // namespace

node_meter::node_meter(const std::string& root) : root_(root), found_(find_node_counters(root)) {}

std::optional<node_reading> node_meter::advance(micros now) {
    snapshot next{now, {}, {}};
    for (const energy_counter& counter : found_.counters) {
        const auto count = counter.read();
        if (!count) return std::nullopt;
        next.counts.push_back(*count);
    }
    if (next.counts.empty() || (last_ && next.counts[0] == last_->counts[0])) return std::nullopt;
    next.cpu_time_s = cpu_time_of_node(root_);
    const auto before = std::exchange(last_, next);
    if (!before) return std::nullopt;

    node_reading reading{now, now - before->t};
    for (std::size_t i = 0; i < next.counts.size(); ++i) {
        const energy_counter& counter = found_.counters[i];
        const auto joules =
            joules_between(counter, before->counts[i], next.counts[i], reading.duration);
        if (!joules) return std::nullopt;
        std::optional<double>& domain = reading.energy.*counter.domain;
        domain = std::round((domain.value_or(0) + *joules) * 1e3) / 1e3;
    }
    if (before->cpu_time_s && next.cpu_time_s >= before->cpu_time_s)
        reading.cpu_time_s = std::round((*next.cpu_time_s - *before->cpu_time_s) * 1e3) / 1e3;
    return reading.is_possible() ? std::optional(reading) : std::nullopt;
}

std::optional<query> node_energy_query() {
    node_meter meter(system_root());
    if (meter.found().counters.empty()) return std::nullopt;
    return query{.name = "the node's energy",
                 .metrics = {},
                 .period = node_reading::period,
                 .read =
                     [meter = std::move(meter)](answer& out) mutable {
                         if (const auto reading = meter.advance(out.asked.monotonic))
                             out.add(*reading);
                     },
                 .runs_at_end = true};
}

}  // namespace gpumon
