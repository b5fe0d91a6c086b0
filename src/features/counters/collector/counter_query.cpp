#include "features/counters/collector/counter_query.hpp"

#include <memory>

#include "analysis/statistics/running_mean.hpp"
#include "base/text/format.hpp"
#include "features/counters/collector/pm_sampler.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// The buffer has room for a read that is this late, and a later read loses samples. More room is
// not free: clearing the room for a sample costs a tenth as much as decoding a sample.
constexpr micros slack = 300ms;
constexpr micros silence_before_restart = 1s;

class counter_reader {
public:
    counter_reader(const device& gpu, int hz, micros period, counter_set wanted,
                   const environment& variables)
        : gpu_(gpu),
          sampler_(gpu, hz, period + slack, wanted, variables),
          interval_(micros{1s} / hz) {}

    // The columns that this chip's counters can fill.
    metric_set metrics() const {
        metric_set filled{metric::sm_active};
        if (sampler_.config().has_dram()) {
            filled.add(metric::dram_bandwidth);
            filled.add(metric::dram_active);
        }
        if (sampler_.config().has_pcie()) {
            filled.add(metric::pcie_rx);
            filled.add(metric::pcie_tx);
        }
        return filled;
    }

    void read(answer& out) {
        const micros now = out.asked.monotonic;
        if (!covered_until_) last_sample_at_ = *(covered_until_ = now);
        samples_.clear();
        try {
            if (!std::exchange(is_running_, true)) restart(now);
            sampler_.read(samples_);
            if (!samples_.empty()) last_sample_at_ = now;
            if (now - last_sample_at_ > silence_before_restart + 3 * interval_)
                throw user_error("no samples came");
        } catch (const std::runtime_error& error) {
            is_running_ = false;
            out.failed =
                failure{failure_kind::error, std::string(error.what()) + "; sampling is restarted"};
        }
        deliver(out);
        if (out.is_last) report_gap_until(now - 2 * interval_ - 20ms, out);
    }

private:
    void restart(micros now) {
        last_sample_at_ = now;
        sampler_.restart();
    }

    void report_gap_until(micros t, answer& out) {
        if (t - *covered_until_ <= std::max<micros>(interval_ / 2, 200us)) return;
        out.events.push_back(
            {{},
             event_kind::gap,
             formatted("GPU {}: counters are missing for {}; that ended {} before it was noticed",
                       gpu_.index, duration_text(to_seconds(t - *covered_until_)),
                       duration_text(to_seconds(std::max(out.asked.monotonic - t, micros{})))),
             gpu_.index});
    }

    void deliver(answer& out) {
        counter_sample sum;
        std::optional<double> dram_bytes;
        for (counter_sample& sample : samples_) {
            sample.t += out.asked.monotonic - out.asked.wall;
            report_gap_until(sample.t - floor_micros(sample.duration), out);
            covered_until_ = std::max(*covered_until_, sample.t);
            out.add(sample);
            sum.duration += sample.duration;
            sum.sm_active += sample.sm_active * to_seconds(sample.duration);
            add_known(dram_bytes, sample.dram_read_bytes);
            add_known(dram_bytes, sample.dram_write_bytes);
            add_known(sum.pcie_rx_bytes, sample.pcie_rx_bytes);
            add_known(sum.pcie_tx_bytes, sample.pcie_tx_bytes);
        }
        if (sum.duration == nanos{}) return;
        const double seconds = to_seconds(sum.duration);
        out.put(metric::sm_active, sum.sm_active / seconds);
        if (dram_bytes) {
            out.put(metric::dram_bandwidth, *dram_bytes / seconds);
            if (const auto& peak = gpu_.peak_dram_bytes_per_s)
                out.put(metric::dram_active, *dram_bytes / seconds / *peak);
        }
        if (sum.pcie_rx_bytes) out.put(metric::pcie_rx, *sum.pcie_rx_bytes / seconds);
        if (sum.pcie_tx_bytes) out.put(metric::pcie_tx, *sum.pcie_tx_bytes / seconds);
    }

    device gpu_;
    pm_sampler sampler_;
    micros interval_;
    bool is_running_ = true;
    micros last_sample_at_{};
    std::optional<micros> covered_until_;
    std::vector<counter_sample> samples_;
};

}  // namespace

metric_set counter_metrics(const device& gpu) {
    metric_set metrics{metric::sm_active, metric::dram_bandwidth, metric::pcie_rx, metric::pcie_tx};
    if (gpu.peak_dram_bytes_per_s) metrics.add(metric::dram_active);
    return metrics;
}

query counter_query(const device& gpu, int hz, const metric_set& columns, counter_set wanted,
                    const environment& variables) {
    const micros period = columns.any() || hz > 2000 ? 100ms : 250ms;
    const auto reader = std::make_shared<counter_reader>(gpu, hz, period, wanted, variables);
    return {.name = "hardware counters",
            .metrics = columns & reader->metrics(),
            .cost = cost_class::own,
            .period = period,
            .read = [reader](answer& out) { reader->read(out); },
            .runs_at_end = true};
}

}  // namespace gpumon
