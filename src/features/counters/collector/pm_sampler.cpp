#include "features/counters/collector/pm_sampler.hpp"

#include <dlfcn.h>
#include <filesystem>

#include <algorithm>

#include "base/text/format.hpp"
#include "collect/providers/cuda_device.hpp"
#include "collect/providers/cupti_search.hpp"
#include "features/counters/collector/abi.hpp"
#include "features/counters/collector/counter_query.hpp"

namespace gpumon {
namespace {

// These metrics can all be collected in one pass. A PCIe "read" is the GPU reading from the host.
constexpr std::array metric_names = {"sm__cycles_active.avg", "sm__cycles_elapsed.avg",
                                     "dram__bytes_read.sum",  "dram__bytes_write.sum",
                                     "pcie__read_bytes.sum",  "pcie__write_bytes.sum"};
constexpr std::size_t buffer_bytes_per_sample = 32768;

void* open_cupti(const environment& variables) {
    for (const std::string& name : cupti_candidates(variables)) {
        void* library = dlopen(name.c_str(), RTLD_LAZY);
        Dl_info place{};
        if (library == nullptr || dladdr(dlsym(library, "cuptiPmSamplingEnable"), &place) == 0)
            continue;
        // CUPTI opens these libraries by name alone, so we first load them from CUPTI's own folder.
        const std::filesystem::path folder = std::filesystem::path(place.dli_fname).parent_path();
        for (const char* part : {"libnvperf_host.so", "libnvperf_target.so"}) {
            dlopen((folder / part).c_str(), RTLD_LAZY);
        }
        return library;
    }
    throw user_error(
        "there is no CUPTI of CUDA 12.6 or later; load a CUDA toolkit's module, pip install "
        "nvidia-cuda-cupti, or name libcupti.so in GPU_MONITOR_CUPTI");
}

std::size_t ordinal_of(const device& gpu) {
    const auto ordinal = cuda_ordinal_of(gpu.uuid.value_or(""));
    if (!ordinal)
        throw user_error(
            "CUDA does not start, or does not list this GPU; check that a CUDA program runs on it");
    return static_cast<std::size_t>(*ordinal);
}

std::runtime_error error_for(void* cupti, const char* function, int result) {
    if (result == pm::no_privilege) return std::runtime_error(counters_kept_for_root);
    if (result == pm::hardware_busy)
        return user_error(
            "another profiler holds the counters; stop it, or pause DCGM with dcgmi profile "
            "--pause");
    const char* text = "an unknown error";
    if (void* describe = dlsym(cupti, "cuptiGetResultString"))
        reinterpret_cast<int (*)(int, const char**)>(describe)(result, &text);
    return user_error(
        "{} gave {}; counters need a whole Turing or later card, and a CUPTI no newer than the "
        "driver",
        function, text);
}

}  // namespace

template <typename Arguments>
Arguments pm_sampler::call(const char* function, Arguments arguments) const {
    void*& address = functions_[function];
    if (address == nullptr) address = dlsym(cupti_, function);
    if (address == nullptr)
        throw user_error("this CUPTI lacks {}; use one of CUDA 12.6 or later", function);
    arguments.start.size = pm::stated_size<Arguments>;
    if (const int result = reinterpret_cast<int (*)(Arguments*)>(address)(&arguments))
        throw error_for(cupti_, function, result);
    return arguments;
}

pm_sampler::pm_sampler(const device& gpu, int hz, micros max_wait, const environment& variables)
    : cupti_(open_cupti(variables)),
      device_(ordinal_of(gpu)),
      interval_ns_(static_cast<std::uint64_t>(1'000'000'000 / hz)),
      max_samples_(static_cast<std::uint32_t>(hz * to_seconds(max_wait)) + 16) {
    try {
        make_config();
        restart();
    } catch (const std::runtime_error&) {
        stop();
        throw;
    }
}

pm_sampler::~pm_sampler() { stop(); }

void pm_sampler::make_config() {
    call("cuptiProfilerInitialize", pm::initialise{});
    const std::string_view chip =
        call("cuptiDeviceGetChipName", pm::chip_name{.device = device_}).name;
    // Turing and the A100 have no timer for sampling, so they count cycles. Their system clock runs
    // at 1 to 2 GHz, so the rate is only near the rate that was asked for.
    const bool counts_cycles = chip.starts_with("TU") || chip == "GA100";
    trigger_ = counts_cycles ? pm::by_clock_cycles : pm::by_time;
    if (counts_cycles) max_samples_ *= 2;

    auto wanted =
        call("cuptiPmSamplingGetCounterAvailability", pm::availability{.device = device_});
    availability_.resize(wanted.image_size);
    wanted.image = availability_.data();
    call("cuptiPmSamplingGetCounterAvailability", wanted);
    host_ = call("cuptiProfilerHostInitialize",
                 pm::make_host{{}, pm::pm_profiler, chip.data(), availability_.data()})
                .host;
    call("cuptiProfilerHostConfigAddMetrics",
         pm::add_metrics{{}, host_, metric_names.data(), metric_names.size()});
    config_.resize(call("cuptiProfilerHostGetConfigImageSize", pm::config_size{{}, host_}).size);
    call("cuptiProfilerHostGetConfigImage",
         pm::fill_image{{}, host_, config_.size(), config_.data()});
}

void pm_sampler::stop() noexcept {
    for (const char* function : {"cuptiPmSamplingStop", "cuptiPmSamplingDisable"}) {
        try {
            if (sampler_ != nullptr) call(function, pm::of_object{{}, sampler_});
        } catch (const std::runtime_error&) {
            continue;  // The sampler may never have been started.
        }
    }
    sampler_ = nullptr;
}

// A sampler keeps its first configuration, and its faults, until it is disabled.
void pm_sampler::restart() {
    stop();
    sampler_ = call("cuptiPmSamplingEnable", pm::enable{.device = device_}).sampler;
    const std::size_t buffer_bytes = ((max_samples_ * buffer_bytes_per_sample >> 20U) + 16) << 20U;
    call("cuptiPmSamplingSetConfig",
         pm::configure{
             {}, sampler_, config_.size(), config_.data(), buffer_bytes, interval_ns_, trigger_});
    image_.resize(
        call("cuptiPmSamplingGetCounterDataSize",
             pm::data_size{{}, sampler_, metric_names.data(), metric_names.size(), max_samples_})
            .size);
    call("cuptiPmSamplingCounterDataImageInitialize",
         pm::fill_image{{}, sampler_, image_.size(), image_.data()});
    call("cuptiPmSamplingStart", pm::of_object{{}, sampler_});
    has_read_ = false;
}

void pm_sampler::read(std::vector<counter_sample>& out) {
    if (call("cuptiPmSamplingDecodeData", pm::decode{{}, sampler_, image_.data(), image_.size()})
            .overflow != 0) {
        throw user_error("the GPU's buffer of samples overflowed");
    }
    const std::size_t count =
        call("cuptiPmSamplingGetCounterDataInfo", pm::data_info{{}, image_.data(), image_.size()})
            .completed;
    for (std::size_t i = 0; i < std::min<std::size_t>(count, max_samples_); ++i) {
        // The first sample is skipped, because it spans the set-up.
        if (!std::exchange(has_read_, true)) continue;
        const auto times = call("cuptiPmSamplingCounterDataGetSampleInfo",
                                pm::sample_info{{}, sampler_, image_.data(), image_.size(), i});
        std::array<double, metric_names.size()> values{};
        call("cuptiProfilerHostEvaluateToGpuValues", pm::evaluate{{},
                                                                  host_,
                                                                  image_.data(),
                                                                  image_.size(),
                                                                  i,
                                                                  metric_names.data(),
                                                                  values.size(),
                                                                  values.data()});
        const nanos end{times.end_ns & INT64_MAX};
        out.push_back({floor_micros(end), 0, end - nanos{times.begin_ns & INT64_MAX},
                       values[0] / values[1], values[2], values[3], values[4], values[5]});
    }
    call("cuptiPmSamplingCounterDataImageInitialize",
         pm::fill_image{{}, sampler_, image_.size(), image_.data()});
}

}  // namespace gpumon
