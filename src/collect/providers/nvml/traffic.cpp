// PCIe and NVLink traffic on cards without GPM.
#include "collect/providers/nvml/card.hpp"

namespace gpumon::nvml {
namespace {

constexpr double kib = 1024;

// The driver watches the link for 20 ms, and blocks meanwhile. Its byte counters would be cheaper,
// but they wrap every 73 ms on a busy link.
void read_pcie(const card& gpu, int direction, metric id, answer& out) {
    unsigned kib_per_s = 0;
    if (succeeded(gpu.api->pcie_throughput(gpu.handle, direction, &kib_per_s), out)) {
        out.put(id, kib_per_s * kib);
    }
}

class nvlink_reader {
public:
    explicit nvlink_reader(card gpu) : gpu_(std::move(gpu)) {}

    void operator()(answer& out) {
        const auto before = std::exchange(last_, std::nullopt);
        totals now{out.asked.monotonic};
        if (!succeeded(gpu_.read_field(field_nvlink_rx_kib, all_links, now.rx_kib), out) ||
            !succeeded(gpu_.read_field(field_nvlink_tx_kib, all_links, now.tx_kib), out)) {
            return;
        }
        last_ = now;
        if (!before) return;
        const double seconds = to_seconds(now.at - before->at);
        out.put(metric::nvlink_rx, (now.rx_kib - before->rx_kib) * kib / seconds);
        out.put(metric::nvlink_tx, (now.tx_kib - before->tx_kib) * kib / seconds);
    }

private:
    struct totals {
        micros at{};
        double rx_kib = 0;
        double tx_kib = 0;
    };
    card gpu_;
    std::optional<totals> last_;
};

}  // namespace

query pcie_query(const card& gpu, const source_settings& settings) {
    const metric_set wanted =
        settings.choice.metrics & metric_set{metric::pcie_rx, metric::pcie_tx};
    const auto read = [gpu, wanted](answer& out) {
        if (wanted.has(metric::pcie_rx)) read_pcie(gpu, pcie_rx_bytes, metric::pcie_rx, out);
        if (wanted.has(metric::pcie_tx)) read_pcie(gpu, pcie_tx_bytes, metric::pcie_tx, out);
    };
    return {.name = "PCIe traffic",
            .metrics = wanted,
            .cost = cost_class::blocking,
            .period = settings.period_of(metric::pcie_rx),
            .read = read,
            .probe = [gpu](answer& out) { read_pcie(gpu, pcie_rx_bytes, metric::pcie_rx, out); }};
}

query nvlink_query(const card& gpu, const source_settings& settings) {
    return {.name = "NVLink traffic",
            .metrics = settings.choice.metrics & metric_set{metric::nvlink_rx, metric::nvlink_tx},
            .cost = cost_class::background,
            .period = settings.period_of(metric::nvlink_rx),
            .read = nvlink_reader(gpu),
            .probe = nvlink_reader(gpu)};
}

}  // namespace gpumon::nvml
