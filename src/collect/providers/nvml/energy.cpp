// The two sources of energy: the driver's buffer of fine power samples, and its counter.
#include <algorithm>

#include "collect/providers/nvml/card.hpp"

namespace gpumon::nvml {
namespace {

using namespace std::chrono_literals;

// The buffer holds 2.4 s, whatever the rows' interval.
constexpr micros buffer_period = 1s;
// Samples from this long before the start are kept, because they show the card's idle power.
constexpr micros history_wanted = 1s;
// Samples come 20 ms apart, so two stamps this close are one sample seen twice.
constexpr micros same_sample = 2ms;
// A read takes 3 to 4 ms and holds up the job's cudaMalloc meanwhile.
constexpr micros counter_period = 30s;

class power_buffer {
public:
    explicit power_buffer(card gpu) : gpu_(std::move(gpu)) {}

    void operator()(answer& out) {
        // The driver stamps samples with the wall clock. We remember the last sample's time on the
        // monotonic clock, so that a step of the wall clock neither repeats nor skips samples.
        const micros offset = out.asked.wall - out.asked.monotonic;
        micros newest = newest_.value_or(out.asked.monotonic - history_wanted);
        std::array<sample, 512> samples;
        auto count = static_cast<unsigned>(samples.size());
        value_type type = value_type::u32;
        const status code =
            gpu_.api->samples(gpu_.handle, total_power_samples,
                              static_cast<unsigned long long>((newest + offset).count()), &type,
                              &count, samples.data());
        if (code == not_found || !succeeded(code, out)) return;  // not_found: nothing new

        const std::span filled(samples.data(), std::min<std::size_t>(count, samples.size()));
        std::sort(filled.begin(), filled.end(),
                  [](const sample& a, const sample& b) { return a.wall_us < b.wall_us; });
        const auto latest_us = static_cast<unsigned long long>((out.asked.wall + 100ms).count());
        for (const sample& next : filled) {
            if (next.wall_us > latest_us) break;
            const micros t = micros{next.wall_us} - offset;
            if (t < newest + same_sample) continue;
            out.power_w.emplace_back(t, to_double(type, next.value) / 1000);
            newest = t;
        }
        newest_ = newest;
    }

private:
    card gpu_;
    std::optional<micros> newest_;
};

}  // namespace

query power_buffer_query(const card& gpu) {
    return {.name = "the power buffer",
            .metrics = {},
            .cost = cost_class::background,
            .period = buffer_period,
            .read = power_buffer(gpu),
            .probe = power_buffer(gpu),  // a second reader, which leaves the history unread
            .runs_at_end = true};
}

query energy_counter_query(const card& gpu, const source_settings& settings) {
    const auto read = [gpu](answer& out) {
        unsigned long long mj = 0;
        if (!succeeded(gpu.api->energy(gpu.handle, &mj), out)) return;
        out.energy_j = static_cast<double>(mj) / 1000;
    };
    return {
        .name = "the energy counter",
        .metrics = {},
        .cost = cost_class::blocking,
        .period = settings.is_watched ? std::max<micros>(settings.interval, 1s) : counter_period,
        .read = read,
        .runs_at_end = true};
}

}  // namespace gpumon::nvml
