// The metric catalogue: the one table behind the CSV's header, `metrics` and the reports.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "base/text/units.hpp"

namespace gpumon {

// In the order of the CSV's columns.
enum class metric : std::uint8_t {
    temp,
    power,
    memory_usage,
    util,
    memory_util,
    gr_engine_active,
    sm_active,
    sm_occupancy,
    tensor_active,
    fp64_active,
    fp32_active,
    fp16_active,
    dram_active,
    dram_bandwidth,
    pcie_rx,
    pcie_tx,
    nvlink_rx,
    nvlink_tx,
    c2c_rx,
    c2c_tx,
    memory_free,
    memory_total,
    job_memory,
    sm_clock,
    memory_clock,
    memory_temp,
    throttle,
    encoder_util,
    decoder_util,
    pcie_replays,
    last_xid,
    correctable_remaps,
    uncorrectable_remaps,
    remap_failed,
    vsize,
    cpu,
    rss,
};
constexpr std::size_t metric_count = static_cast<std::size_t>(metric::rss) + 1;

enum class unit : std::uint8_t {
    celsius,
    watts,
    bytes,
    ratio,
    bytes_per_s,
    mhz,
    reasons,
    cores,
    number,
    seconds,
    joules,
};
enum class scope : std::uint8_t { gpu, host };
// The smallest value of --metrics that includes a metric.
enum class tier : std::uint8_t { always, basic, all, by_name };

struct metric_info {
    metric id;
    std::string_view name;
    gpumon::unit unit;
    gpumon::scope scope;
    gpumon::tier tier;
    double min;  // a value outside min..max cannot be true, and is left out
    double max;
    std::chrono::milliseconds period;  // the longest between two readings, unless -i is longer
    std::string_view dcgm_name;        // empty if DCGM has none
    std::string_view meaning;

    // The number of decimal places that a recording keeps.
    int decimals() const;
    // `value` rounded as the recording holds it, or nothing if it cannot be true.
    std::optional<double> checked(double value) const;
};

const std::array<metric_info, metric_count>& catalogue();
inline const metric_info& about(metric id) { return catalogue()[static_cast<std::size_t>(id)]; }
// Finds a metric by our name or by DCGM's, in any letter case.
std::optional<metric> find_metric(std::string_view name);
std::string_view unit_name(unit of);

class metric_set {
public:
    metric_set() = default;
    metric_set(std::initializer_list<metric> ids) {
        for (const metric id : ids) add(id);
    }
    static metric_set up_to(tier max_tier);

    bool has(metric id) const { return bits_[static_cast<std::size_t>(id)]; }
    bool any() const { return bits_.any(); }
    void add(metric id) { bits_.set(static_cast<std::size_t>(id)); }
    void remove(metric id) { bits_.reset(static_cast<std::size_t>(id)); }
    metric_set operator&(metric_set other) const { return other.bits_ &= bits_, other; }
    metric_set operator|(metric_set other) const { return other.bits_ |= bits_, other; }
    bool operator==(const metric_set&) const = default;

    template <typename Visit>
    void for_each(Visit visit) const {
        for (std::size_t i = 0; i < metric_count; ++i) {
            if (bits_[i]) visit(static_cast<metric>(i));
        }
    }

private:
    std::bitset<metric_count> bits_;
};

// What --metrics asks for.
struct metric_choice {
    metric_set metrics = metric_set::up_to(tier::all);
    bool power_buffer = true;
    metric_set by_name = {};  // the metrics that the user named, and so expects to see

    // "all", "basic" and metrics' names, separated by commas.
    static metric_choice parse(std::string_view list);
    bool is_basic() const { return metrics == metric_set::up_to(tier::basic); }
};

}  // namespace gpumon
