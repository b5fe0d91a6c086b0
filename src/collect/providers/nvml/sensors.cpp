// The plain sensors, which are cheap enough to read for every row.
#include <algorithm>

#include "base/text/format.hpp"
#include "collect/providers/nvml/card.hpp"
#include "model/throttle.hpp"

namespace gpumon::nvml {
namespace {

using namespace std::chrono_literals;

// Most sensors change only every 100 ms, so rows closer together than this share a reading.
constexpr micros shortest_period = 10ms;

using reader = std::function<void(answer&)>;

// Reads with `best`, or with `fallback` if the card lacks it. Falling back is permanent and is
// recorded, because the two measure slightly different things and must not alternate in a column.
reader best_of(const card& gpu, status (*best)(const card&, answer&),
               status (*fallback)(const card&, answer&), const char* caveat) {
    return [=, fallen_back = false](answer& out) mutable {
        if (!fallen_back) {
            const status code = best(gpu, out);
            if (!is_unsupported(code)) {
                succeeded(code, out);
                return;
            }
        }
        if (!succeeded(fallback(gpu, out), out) || std::exchange(fallen_back, true)) return;
        out.events.push_back(
            {{}, event_kind::note, formatted("GPU {}: {}", gpu.index, caveat), gpu.index});
    };
}

status instant_power(const card& gpu, answer& out) {
    double mw = 0;
    const status code = gpu.read_field(field_power_instant, gpu.power_scope, mw);
    if (code == success) out.put(metric::power, mw / 1000);
    return code;
}

status mean_power(const card& gpu, answer& out) {
    unsigned mw = 0;
    const status code = gpu.api->power_usage(gpu.handle, &mw);
    if (code == success) out.put(metric::power, mw / 1000.0);
    return code;
}

reader power_reader(const card& gpu, const source_settings& settings) {
    if (settings.wants_mean_power && gpu.power_scope == power_scope_gpu)
        return best_of(gpu, mean_power, instant_power,
                       "there is no mean power reading, so power is the instant one");
    return best_of(gpu, instant_power, mean_power,
                   "there is no instant power reading, so power is the driver's mean");
}

template <typename Memory>
status put_memory(status code, const Memory& memory, answer& out) {
    if (code != success) return code;
    const auto part = [&](unsigned long long bytes) {
        return bytes <= memory.total && memory.total > 0 ? static_cast<double>(bytes) : NAN;
    };
    out.put(metric::memory_usage, part(memory.used));
    out.put(metric::memory_free, part(memory.free));
    out.put(metric::memory_total, part(memory.total));
    return code;
}

status memory_without_reserve(const card& gpu, answer& out) {
    memory_v2 memory{};
    memory.version = memory_v2_version;
    return put_memory(gpu.api->memory(gpu.handle, &memory), memory, out);
}

status memory_with_reserve(const card& gpu, answer& out) {
    memory_v1 memory{};
    return put_memory(gpu.api->old_memory(gpu.handle, &memory), memory, out);
}

// For the calls that take a selector and give one number.
reader selected(const card& gpu, const function<device_handle, int, unsigned*>& call, int which,
                metric id) {
    return [=](answer& out) {
        unsigned value = 0;
        if (succeeded(call(gpu.handle, which, &value), out)) out.put(id, value);
    };
}

constexpr micros longest_utilization_period{1'000'000};

// The driver averages utilisation over a period, and then repeats that mean for the next period.
// The period is from 1/6 s to 1 s, depending on the card, and shows in the stamps of past means.
micros utilization_period(const card& gpu) {
    constexpr micros shortest{166'667};
    std::array<sample, 512> past;
    auto count = static_cast<unsigned>(past.size());
    value_type type = value_type::u32;
    if (gpu.api->samples(gpu.handle, utilization_samples, 0, &type, &count, past.data()) !=
            success ||
        count < 2 || count > past.size())
        return longest_utilization_period;
    const auto [first, last] =
        std::ranges::minmax(std::span(past.data(), count), {}, &sample::wall_us);
    return std::clamp(micros{(last.wall_us - first.wall_us) / (count - 1)}, shortest,
                      longest_utilization_period);
}

class utilization_reader {
public:
    // The period matters only if there is a job, which a reading's window may precede. Asking for
    // it is costly, so `--metrics basic` assumes the longest.
    utilization_reader(card gpu, const source_settings& settings)
        : gpu_(std::move(gpu)),
          period_(settings.is_watched ? micros{} : longest_utilization_period),
          asks_for_period_(!settings.is_watched && !settings.choice.is_basic()) {}

    void probe(answer& out) {
        read(out);
        if (asks_for_period_ && !out.failed) period_ = utilization_period(gpu_);
    }

    void read(answer& out) const {
        utilization percent{};
        if (!succeeded(gpu_.api->utilization_rates(gpu_.handle, &percent), out)) return;
        out.put(metric::util, percent.gpu / 100.0);
        out.put(metric::memory_util, percent.memory / 100.0);
        out.reaches_back = 2 * period_;
    }

private:
    card gpu_;
    micros period_;
    bool asks_for_period_;
};

reader video_engine(const card& gpu, const function<device_handle, unsigned*, unsigned*>& call,
                    metric id) {
    return [=](answer& out) {
        unsigned percent = 0;
        unsigned period_us = 0;
        if (succeeded(call(gpu.handle, &percent, &period_us), out)) out.put(id, percent / 100.0);
    };
}

void read_replays(const card& gpu, answer& out) {
    unsigned count = 0;
    if (succeeded(gpu.api->pcie_replays(gpu.handle, &count), out))
        out.put(metric::pcie_replays, count);
}

void read_memory_temp(const card& gpu, answer& out) {
    double celsius = 0;
    status code = gpu.read_field(field_memory_temp, 0, celsius);
    if (code == success && celsius == 0) code = not_supported;  // how cards without one answer
    if (succeeded(code, out)) out.put(metric::memory_temp, celsius);
}

void read_throttle(const card& gpu, answer& out) {
    unsigned long long mask = 0;
    if (!succeeded(gpu.api->clock_reasons(gpu.handle, &mask), out)) return;
    const bool plausible = static_cast<double>(mask) <= about(metric::throttle).max;
    out.put(metric::throttle, plausible ? throttling_bits(mask) : static_cast<double>(mask));
}

}  // namespace

std::vector<query> sensor_queries(const card& gpu, const source_settings& settings) {
    std::vector<query> queries;
    const auto add = [&](const char* name, metric_set metrics, reader read, reader probe = {}) {
        metrics = metrics & settings.choice.metrics;
        if (!metrics.any()) return;
        queries.push_back({.name = name,
                           .metrics = metrics,
                           .period = std::max(settings.interval, shortest_period),
                           .read = std::move(read),
                           .probe = std::move(probe)});
    };
    add("temperature", {metric::temp},
        selected(gpu, gpu.api->temperature, temperature_gpu, metric::temp));
    add("power", {metric::power}, power_reader(gpu, settings));
    const auto busy = std::make_shared<utilization_reader>(gpu, settings);
    add(
        "utilisation", {metric::util, metric::memory_util},
        [busy](answer& out) { busy->read(out); }, [busy](answer& out) { busy->probe(out); });
    add("SM clock", {metric::sm_clock}, selected(gpu, gpu.api->clock, clock_sm, metric::sm_clock));
    add("memory clock", {metric::memory_clock},
        selected(gpu, gpu.api->clock, clock_memory, metric::memory_clock));
    add("memory temperature", {metric::memory_temp}, std::bind_front(read_memory_temp, gpu));
    add("throttle reasons", {metric::throttle}, std::bind_front(read_throttle, gpu));
    add("the encoder", {metric::encoder_util},
        video_engine(gpu, gpu.api->encoder, metric::encoder_util));
    add("the decoder", {metric::decoder_util},
        video_engine(gpu, gpu.api->decoder, metric::decoder_util));
    add("PCIe replays", {metric::pcie_replays}, std::bind_front(read_replays, gpu));
    // Memory is read last, because it alone waits for a lock in the driver.
    add("memory", {metric::memory_usage, metric::memory_free, metric::memory_total},
        best_of(gpu, memory_without_reserve, memory_with_reserve,
                "this driver counts its own reserve as used memory"));
    return queries;
}

}  // namespace gpumon::nvml
