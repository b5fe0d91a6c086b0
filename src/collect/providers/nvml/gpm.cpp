// GPU Performance Monitoring: each metric is a mean between two samples of hardware counters.
#include <algorithm>

#include "collect/providers/nvml/card.hpp"
#include "collect/providers/nvml/engine_activity.hpp"
#include "collect/providers/nvml/gpm_spans.hpp"

namespace gpumon::nvml {
namespace {

using namespace std::chrono_literals;

// The counters refresh every 100 ms, and two samples from one refresh give success, with
// zeros and NaNs.
constexpr micros refresh_period = 100ms;
constexpr micros min_gap = 110ms;

struct gpm_item {
    unsigned gpm_id;
    metric id;
    double scale;
};

constexpr double per_cent = 0.01;
constexpr double mib = 1024.0 * 1024.0;

constexpr std::array<gpm_item, 11> cheap_items = {{
    {gpm_sm, metric::sm_active, per_cent},
    {gpm_occupancy, metric::sm_occupancy, per_cent},
    {gpm_tensor, metric::tensor_active, per_cent},
    {gpm_dram, metric::dram_active, per_cent},
    {gpm_fp64, metric::fp64_active, per_cent},
    {gpm_fp32, metric::fp32_active, per_cent},
    {gpm_fp16, metric::fp16_active, per_cent},
    {gpm_pcie_tx, metric::pcie_tx, mib},
    {gpm_pcie_rx, metric::pcie_rx, mib},
    {gpm_nvlink_rx, metric::nvlink_rx, mib},
    {gpm_nvlink_tx, metric::nvlink_tx, mib},
}};
// This metric takes 1 to 2 ms to work out, against a microsecond for each of the others.
constexpr std::array<gpm_item, 1> graphics_items = {
    {{gpm_graphics, metric::gr_engine_active, per_cent}}};
// Only a Grace superchip is asked for these, and apart from the others, since older drivers lack
// them.
constexpr std::array<gpm_item, 2> c2c_items = {
    {{gpm_c2c_rx, metric::c2c_rx, mib}, {gpm_c2c_tx, metric::c2c_tx, mib}}};

// These metrics divide a count by the time between two samples, and the others by cycles.
constexpr std::array timed_metrics = {
    metric::dram_active, metric::dram_bandwidth, metric::pcie_tx, metric::pcie_rx,
    metric::nvlink_rx,   metric::nvlink_tx,      metric::c2c_rx,  metric::c2c_tx};

// One metric of each kind, which together show whether a span was timed correctly.
constexpr std::array<gpm_item, 2> timing_items = {
    {{gpm_sm, metric::sm_active, per_cent}, {gpm_dram, metric::dram_active, per_cent}}};

double value_in(const answer& found, metric id) {
    const auto entry = std::ranges::find(found.values, id, &std::pair<metric, double>::first);
    return entry != found.values.end() ? entry->second : NAN;
}

// Empties the metric's cell. This is not a fault, so there is no event.
void withhold(answer& out, metric id) {
    std::erase_if(out.values, [&](const auto& entry) { return entry.first == id; });
    out.missing.emplace_back(id, failure{failure_kind::refused, ""});
}

class gpm_reader {
public:
    gpm_reader(card gpu, const metric_set& wanted)
        : gpu_(std::move(gpu)),
          wants_graphics_(wanted.has(metric::gr_engine_active)),
          wants_c2c_(wanted.has(metric::c2c_rx) || wanted.has(metric::c2c_tx)),
          dram_per_mhz_(gpu_.instance ? std::nullopt : dram_bytes_per_s_per_mhz(gpu_)) {}
    gpm_reader(const gpm_reader&) = delete;
    gpm_reader& operator=(const gpm_reader&) = delete;
    ~gpm_reader() {
        for (const gpm_sample buffer : buffers_) {
            if (buffer != nullptr) gpu_.api->gpm_sample_free(buffer);
        }
    }

    // Two samples in a row give no true values, but do give each metric's status.
    void probe(answer& out) {
        previous_ = take(out);
        const gpm_sample newer = previous_ != nullptr ? take(out) : nullptr;
        if (newer != nullptr && evaluate(cheap_items, previous_, newer, out)) {
            if (wants_c2c_) add_c2c(newer, out);
            if (wants_graphics_) evaluate(graphics_items, previous_, newer, out);
        }
        add_bandwidth(out);
        previous_ = nullptr;
    }

    void read(answer& out) {
        const gpm_sample newer = take(out);
        if (newer == nullptr || previous_ == nullptr) {
            restart(newer, out);
            return;
        }
        if (!evaluate(cheap_items, previous_, newer, out)) {
            restart(newer, out);
            return;
        }
        // If a refresh is late, both samples can still come from the same one. A working card is
        // never quite silent, so sudden zeros are believed only when a longer span confirms them.
        const bool silent = std::all_of(out.values.begin(), out.values.end(),
                                        [](const auto& value) { return !(value.second > 0); });
        if (!std::exchange(was_silent_, silent) && silent) {
            out.values.clear();
            return;
        }
        add_bandwidth(out);
        if (wants_c2c_) add_c2c(newer, out);
        const span_means latest{value_in(out, metric::sm_active),
                                value_in(out, metric::dram_active)};
        if (is_latest_mistimed(newer, latest)) {
            for (const metric id : timed_metrics) withhold(out, id);
        }
        if (wants_graphics_) add_graphics(newer, latest.sm_active, out);
        out.reaches_back = out.asked.monotonic - previous_at_ + refresh_period;

        before_previous_ = std::exchange(previous_, newer);
        previous_at_ = out.asked.monotonic;
        previous_means_ = latest;
    }

private:
    struct span_means {
        double sm_active = NAN;
        double dram_active = NAN;
    };

    // Starts afresh after a failure, so that no mean reaches back across the failure.
    void restart(gpm_sample from, const answer& out) {
        before_previous_ = nullptr;
        previous_ = from;
        previous_at_ = out.asked.monotonic;
    }

    bool is_latest_mistimed(gpm_sample newer, const span_means& latest) {
        answer both;
        if (before_previous_ == nullptr || !evaluate(timing_items, before_previous_, newer, both))
            return false;
        return is_mistimed(
            {previous_means_.sm_active, latest.sm_active, value_in(both, metric::sm_active)},
            {previous_means_.dram_active, latest.dram_active, value_in(both, metric::dram_active)});
    }

    void add_graphics(gpm_sample newer, double sm_active, answer& out) {
        utilization percent{};
        const bool has_util =
            !gpu_.instance && gpu_.api->utilization_rates(gpu_.handle, &percent) == success;
        bool was_worked_out = false;
        const auto active = engine_.update(
            {out.asked.monotonic, sm_active, has_util ? percent.gpu * per_cent : NAN}, [&] {
                was_worked_out = true;
                evaluate(graphics_items, previous_, newer, out);
                const double value = value_in(out, metric::gr_engine_active);
                return about(metric::gr_engine_active).checked(value).value_or(NAN);
            });
        if (active && !was_worked_out) out.put(metric::gr_engine_active, *active);
    }

    // A driver that does not know these metrics may refuse the whole request.
    void add_c2c(gpm_sample newer, answer& out) {
        if (evaluate(c2c_items, previous_, newer, out)) return;
        for (const gpm_item& item : c2c_items)
            out.missing.emplace_back(item.id,
                                     failure{failure_kind::unsupported, out.failed->reason});
        out.failed.reset();
    }

    gpm_sample take(answer& out) {
        gpm_sample& spare = *std::find_if(buffers_.begin(), buffers_.end(), [&](gpm_sample buffer) {
            return buffer == nullptr || (buffer != previous_ && buffer != before_previous_);
        });
        if (spare == nullptr && !succeeded(gpu_.api->gpm_sample_alloc(&spare), out)) return nullptr;
        const status code = gpu_.instance
                                ? gpu_.api->gpm_slice_sample_get(gpu_.parent, *gpu_.instance, spare)
                                : gpu_.api->gpm_sample_get(gpu_.handle, spare);
        return succeeded(code, out) ? spare : nullptr;
    }

    bool evaluate(std::span<const gpm_item> items, gpm_sample older, gpm_sample newer,
                  answer& out) {
        request_.version = gpm_version;
        request_.count = static_cast<unsigned>(items.size());
        request_.older = older;
        request_.newer = newer;
        for (std::size_t i = 0; i < items.size(); ++i) {
            request_.metrics.at(i) = {items[i].gpm_id, not_supported, 0, {}};
        }
        if (!succeeded(gpu_.api->gpm_metrics_get(&request_), out)) return false;
        for (std::size_t i = 0; i < items.size(); ++i) {
            const gpm_metric& item = request_.metrics.at(i);
            if (item.result == success) {
                out.put(items[i].id, item.value * items[i].scale);
            } else {
                out.missing.emplace_back(items[i].id, failure_of(item.result));
            }
        }
        return true;
    }

    void add_bandwidth(answer& out) const {
        const auto is_dram = [](const auto& entry) { return entry.first == metric::dram_active; };
        const auto lacking = std::find_if(out.missing.begin(), out.missing.end(), is_dram);
        const double active = value_in(out, metric::dram_active);
        unsigned mhz = 0;
        const status code =
            dram_per_mhz_ ? gpu_.api->clock(gpu_.handle, clock_memory, &mhz) : not_supported;
        if (lacking != out.missing.end()) {
            out.missing.emplace_back(metric::dram_bandwidth, failure(lacking->second));
        } else if (code != success) {
            out.missing.emplace_back(metric::dram_bandwidth, failure_of(code));
        } else if (!out.failed) {
            const bool sound = about(metric::dram_active).checked(active) && mhz > 0 &&
                               about(metric::memory_clock).checked(mhz);
            out.put(metric::dram_bandwidth, sound ? active * mhz * *dram_per_mhz_ : NAN);
        }
    }

    card gpu_;
    bool wants_graphics_;
    bool wants_c2c_;
    std::optional<double> dram_per_mhz_;
    std::array<gpm_sample, 3> buffers_{};
    gpm_sample previous_ = nullptr;
    gpm_sample before_previous_ = nullptr;
    micros previous_at_{};
    span_means previous_means_;  // of the span that ends at `previous_`
    engine_activity engine_;
    bool was_silent_ = false;
    gpm_request request_{};
};

bool has_c2c_link(const card& gpu) {
    double links = 0;
    return gpu.parent == nullptr && gpu.read_field(field_c2c_link_count, 0, links) == success &&
           links > 0;
}

}  // namespace

std::optional<std::string> lack_of_gpm(const card& gpu) {
    if (gpu.parent != nullptr && !gpu.instance)
        return "the driver does not name this slice's instance";
    gpm_support support{gpm_version, 0};
    const status code =
        gpu.api->gpm_sample_get && gpu.api->gpm_metrics_get
            ? gpu.api->gpm_query_support(gpu.instance ? gpu.parent : gpu.handle, &support)
            : function_not_found;
    if (code == success && support.supported != 0) return std::nullopt;
    return code == success || code == not_supported
               ? "not supported by this card, as by none before Hopper"
               : failure_of(code).reason;
}

metric_set gpm_only_metrics() {
    return {metric::gr_engine_active, metric::sm_active,   metric::sm_occupancy,
            metric::tensor_active,    metric::fp64_active, metric::fp32_active,
            metric::fp16_active,      metric::dram_active, metric::dram_bandwidth};
}

query gpm_query(const card& gpu, const source_settings& settings) {
    metric_set metrics = gpm_only_metrics();
    for (const auto& item : cheap_items) metrics.add(item.id);
    if (has_c2c_link(gpu)) metrics = metrics | metric_set{metric::c2c_rx, metric::c2c_tx};
    metrics = metrics & settings.choice.metrics;
    const auto reader = std::make_shared<gpm_reader>(gpu, metrics);
    return {.name = "GPM",
            .metrics = metrics,
            .cost = cost_class::background,
            .period = std::max(settings.interval, min_gap),
            .read = [reader](answer& out) { reader->read(out); },
            .probe = [reader](answer& out) { reader->probe(out); },
            .min_gap = min_gap};
}

}  // namespace gpumon::nvml
