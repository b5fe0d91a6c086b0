#include "model/metric.hpp"

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr double max_bytes = 0x1p46;  // 64 TiB
constexpr double max_bytes_per_s = 1e14;

// clang-format off
constexpr std::array<metric_info, metric_count> table = {{
    {metric::temp, "temp", unit::celsius, scope::gpu, tier::always, 1, 150, 100ms,
     "DCGM_FI_DEV_GPU_TEMP", "Temperature of the chip."},
    {metric::power, "power", unit::watts, scope::gpu, tier::always, 0.001, 5000, 100ms,
     "DCGM_FI_DEV_POWER_USAGE",
     "Power drawn by the whole card, memory included. The instant reading where the driver has "
     "one; otherwise the driver's own mean, over up to a second."},
    {metric::memory_usage, "memory_usage", unit::bytes, scope::gpu, tier::always, 0, max_bytes, 100ms,
     "DCGM_FI_DEV_FB_USED",
     "GPU memory allocated by all processes, without the driver's reserve, as nvidia-smi shows it."},
    {metric::util, "util", unit::ratio, scope::gpu, tier::basic, 0, 1, 100ms,
     "DCGM_FI_DEV_GPU_UTIL",
     "Share of the time in which anything ran: nvidia-smi's GPU-Util. It says only that something "
     "ran, not how much of the GPU it used: a single warp gives 100%."},
    {metric::memory_util, "memory_util", unit::ratio, scope::gpu, tier::basic, 0, 1, 100ms,
     "DCGM_FI_DEV_MEM_COPY_UTIL",
     "Share of the time in which GPU memory was being read or written. Not how full it is."},
    {metric::gr_engine_active, "gr_engine_active", unit::ratio, scope::gpu, tier::all, 0, 1, 1000ms,
     "DCGM_FI_PROF_GR_ENGINE_ACTIVE",
     "Share of the time in which the compute or graphics engine had work. Like util, without its lag."},
    {metric::sm_active, "sm_active", unit::ratio, scope::gpu, tier::all, 0, 1, 110ms,
     "DCGM_FI_PROF_SM_ACTIVE",
     "Share of the SMs (multiprocessors) at work, which means holding at least one warp. A warp "
     "that is waiting on memory counts as busy."},
    {metric::sm_occupancy, "sm_occupancy", unit::ratio, scope::gpu, tier::all, 0, 1, 110ms,
     "DCGM_FI_PROF_SM_OCCUPANCY",
     "Resident warps over the maximum that all the SMs can hold. More warps hide more latency, but "
     "are not always faster."},
    {metric::tensor_active, "tensor_active", unit::ratio, scope::gpu, tier::all, 0, 1, 110ms,
     "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "Share of cycles in which the tensor cores worked."},
    {metric::fp64_active, "fp64_active", unit::ratio, scope::gpu, tier::all, 0, 1, 110ms,
     "DCGM_FI_PROF_PIPE_FP64_ACTIVE",
     "Share of cycles in which the double-precision pipe worked, tensor cores aside."},
    {metric::fp32_active, "fp32_active", unit::ratio, scope::gpu, tier::all, 0, 1, 110ms,
     "DCGM_FI_PROF_PIPE_FP32_ACTIVE",
     "Share of cycles in which the single-precision pipe worked, tensor cores aside."},
    {metric::fp16_active, "fp16_active", unit::ratio, scope::gpu, tier::all, 0, 1, 110ms,
     "DCGM_FI_PROF_PIPE_FP16_ACTIVE",
     "Share of cycles in which the half-precision pipe worked, tensor cores aside."},
    {metric::dram_active, "dram_active", unit::ratio, scope::gpu, tier::all, 0, 1, 110ms,
     "DCGM_FI_PROF_DRAM_ACTIVE",
     "Share of the peak memory bandwidth in use. It is bandwidth, not allocation: see "
     "memory_usage for that. A plain copy reaches 80 to 90%."},
    {metric::dram_bandwidth, "dram_bandwidth", unit::bytes_per_s, scope::gpu, tier::all, 0, max_bytes_per_s, 110ms,
     "", "Bytes read from and written to GPU memory: dram_active times the peak bandwidth."},
    {metric::pcie_rx, "pcie_rx", unit::bytes_per_s, scope::gpu, tier::all, 0, 1e12, 1000ms,
     "DCGM_FI_PROF_PCIE_RX_BYTES",
     "PCIe traffic towards the GPU, with the protocol's overhead. Before Hopper it is a 20 ms "
     "sample taken each second."},
    {metric::pcie_tx, "pcie_tx", unit::bytes_per_s, scope::gpu, tier::all, 0, 1e12, 1000ms,
     "DCGM_FI_PROF_PCIE_TX_BYTES", "PCIe traffic from the GPU, measured like pcie_rx."},
    {metric::nvlink_rx, "nvlink_rx", unit::bytes_per_s, scope::gpu, tier::all, 0, max_bytes_per_s, 1000ms,
     "DCGM_FI_PROF_NVLINK_RX_BYTES", "NVLink traffic towards the GPU, over all links."},
    {metric::nvlink_tx, "nvlink_tx", unit::bytes_per_s, scope::gpu, tier::all, 0, max_bytes_per_s, 1000ms,
     "DCGM_FI_PROF_NVLINK_TX_BYTES", "NVLink traffic from the GPU, over all links."},
    {metric::c2c_rx, "c2c_rx", unit::bytes_per_s, scope::gpu, tier::all, 0, max_bytes_per_s, 110ms,
     "DCGM_FI_PROF_C2C_RX_ALL_BYTES",
     "Traffic from a Grace CPU to its GPU over NVLink-C2C, which takes the place of PCIe there."},
    {metric::c2c_tx, "c2c_tx", unit::bytes_per_s, scope::gpu, tier::all, 0, max_bytes_per_s, 110ms,
     "DCGM_FI_PROF_C2C_TX_ALL_BYTES", "Traffic from the GPU to its Grace CPU over NVLink-C2C."},
    {metric::memory_free, "memory_free", unit::bytes, scope::gpu, tier::basic, 0, max_bytes, 100ms,
     "DCGM_FI_DEV_FB_FREE", "GPU memory that can still be allocated."},
    {metric::memory_total, "memory_total", unit::bytes, scope::gpu, tier::basic, 1, max_bytes, 100ms,
     "DCGM_FI_DEV_FB_TOTAL", "All the GPU's memory, with the driver's reserve."},
    {metric::job_memory, "job_memory", unit::bytes, scope::gpu, tier::all, 0, max_bytes, 1000ms,
     "",
     "GPU memory held by the job's process tree. Unknown in a container whose driver lists the "
     "host's process ids."},
    {metric::sm_clock, "sm_clock", unit::mhz, scope::gpu, tier::basic, 0, 10000, 100ms,
     "DCGM_FI_DEV_SM_CLOCK", "Clock of the SMs."},
    {metric::memory_clock, "memory_clock", unit::mhz, scope::gpu, tier::basic, 0, 50000, 100ms,
     "DCGM_FI_DEV_MEM_CLOCK", "Clock of the memory."},
    {metric::memory_temp, "memory_temp", unit::celsius, scope::gpu, tier::basic, 1, 150, 100ms,
     "DCGM_FI_DEV_MEMORY_TEMP", "Temperature of the memory."},
    {metric::throttle, "throttle", unit::reasons, scope::gpu, tier::basic, 0, 0xFFFF, 100ms,
     "DCGM_FI_DEV_CLOCKS_EVENT_REASONS",
     "Why the clock is being held down, or none. Idling and clocks set on purpose are not "
     "throttling."},
    {metric::encoder_util, "encoder_util", unit::ratio, scope::gpu, tier::by_name, 0, 1, 100ms,
     "DCGM_FI_DEV_ENC_UTIL", "Share of the time in which the video encoder worked."},
    {metric::decoder_util, "decoder_util", unit::ratio, scope::gpu, tier::by_name, 0, 1, 100ms,
     "DCGM_FI_DEV_DEC_UTIL", "Share of the time in which the video decoder worked."},
    {metric::pcie_replays, "pcie_replays", unit::number, scope::gpu, tier::by_name, 0, 0xFFFFFFFE, 100ms,
     "DCGM_FI_DEV_PCIE_REPLAY_COUNTER",
     "PCIe packets that had to be sent again, so far. A rising count means a poor link."},
    {metric::last_xid, "last_xid", unit::number, scope::gpu, tier::by_name, 0, 0xFFFF, 250ms,
     "DCGM_FI_DEV_XID_ERRORS", "The last Xid since sampling began, or 0 if there was none."},
    {metric::correctable_remaps, "correctable_remaps", unit::number, scope::gpu, tier::by_name, 0, 0xFFFFFFFE, 10s,
     "DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS",
     "Rows of GPU memory that have been replaced by spares because of correctable errors."},
    {metric::uncorrectable_remaps, "uncorrectable_remaps", unit::number, scope::gpu, tier::by_name, 0, 0xFFFFFFFE, 10s,
     "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS",
     "Rows of GPU memory that have been replaced by spares because of uncorrectable errors."},
    {metric::remap_failed, "remap_failed", unit::number, scope::gpu, tier::by_name, 0, 1, 10s,
     "DCGM_FI_DEV_ROW_REMAP_FAILURE",
     "1 if replacing a row of GPU memory by a spare has ever failed, and otherwise 0."},
    {metric::vsize, "vsize", unit::bytes, scope::host, tier::always, 1, 0x1p57, 1000ms,
     "", "Virtual size of the job's first process."},
    {metric::cpu, "cpu", unit::cores, scope::host, tier::basic, 0, 65536, 1000ms,
     "", "CPU cores kept busy by the job's process tree."},
    {metric::rss, "rss", unit::bytes, scope::host, tier::basic, 0, 0x1p50, 1000ms,
     "",
     "Host memory resident in the job's process tree. Pages that processes share count once for "
     "each."},
}};
// clang-format on

constexpr bool in_enum_order() {
    for (std::size_t i = 0; i < table.size(); ++i) {
        if (static_cast<std::size_t>(table.at(i).id) != i) return false;
    }
    return true;
}
static_assert(in_enum_order());

}  // namespace

const std::array<metric_info, metric_count>& catalogue() { return table; }

int metric_info::decimals() const {
    if (unit == unit::ratio) return 4;
    return unit == unit::watts || unit == unit::cores || unit == unit::celsius ? 3 : 0;
}

std::optional<double> metric_info::checked(double value) const {
    const double steps = std::array{1e0, 1e1, 1e2, 1e3, 1e4}[static_cast<std::size_t>(decimals())];
    const double rounded = std::round(value * steps) / steps;
    if (rounded >= min && rounded <= max) return rounded + 0.0;  // the sum turns -0 into 0
    return std::nullopt;
}

std::optional<metric> find_metric(std::string_view name) {
    const std::string wanted = lower_case(name);
    if (wanted == "dcgm_fi_dev_clock_throttle_reasons") return metric::throttle;  // before DCGM 4
    for (const auto& info : table) {
        if (info.name == wanted) return info.id;
        if (!wanted.empty() && lower_case(info.dcgm_name) == wanted) return info.id;
    }
    return std::nullopt;
}

std::string_view unit_name(unit of) {
    switch (of) {
        case unit::celsius: return "C";
        case unit::watts: return "W";
        case unit::bytes: return "bytes";
        case unit::ratio: return "ratio";
        case unit::bytes_per_s: return "bytes/s";
        case unit::mhz: return "MHz";
        case unit::reasons: return "names";
        case unit::cores: return "cores";
        case unit::number: return "number";
        case unit::seconds: return "s";
        case unit::joules: return "J";
    }
    return {};
}

metric_set metric_set::up_to(tier max_tier) {
    metric_set set;
    for (const auto& info : table) {
        if (info.tier <= max_tier) set.add(info.id);
    }
    return set;
}

metric_choice metric_choice::parse(std::string_view list) {
    metric_choice choice{metric_set::up_to(tier::always), false};
    for (const auto part : split(list, ',')) {
        const std::string name = lower_case(trim(part));
        choice.power_buffer = choice.power_buffer || name != "basic";
        if (name == "all" || name == "basic") {
            choice.metrics =
                choice.metrics | metric_set::up_to(name == "all" ? tier::all : tier::basic);
        } else if (const auto id = find_metric(name)) {
            choice.metrics.add(*id);
            choice.by_name.add(*id);
        } else if (name != "energy" && name != "dcgm_fi_dev_total_energy_consumption") {
            throw user_error("there is no metric '{}'; `gpu_monitor metrics` lists them", part);
        }
    }
    return choice;
}

}  // namespace gpumon
