#include "features/selftest/loads/known_loads.hpp"

#include <algorithm>
#include <functional>
#include <random>
#include <thread>

#include "base/os/clock.hpp"
#include "base/text/format.hpp"
#include "features/selftest/loads/driver.hpp"
#include "model/metric.hpp"

namespace gpumon {
namespace loads {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t buffer_bytes = std::size_t{512} << 20U;  // several times any L2 cache
constexpr int full_block = 256;
constexpr std::chrono::nanoseconds step_length = 100ms;

struct known_load {
    std::function<void()> step;
    // Returns the expected readings, given the number of steps done each second.
    std::function<std::vector<expectation>(double)> expect;
};

expectation share_near(metric id, double value, double points) {
    return {std::string(about(id).name), value, value - points / 100, value + points / 100};
}

expectation share_above(metric id, double min) { return {std::string(about(id).name), {}, min, 1}; }

expectation rate_near(metric id, double value, double below, double above) {
    return {std::string(about(id).name), value, value * below, value * above};
}

std::function<void()> timed_kernel(const cuda_driver& cuda, const char* ptx, const char* name,
                                   int blocks, int threads, std::chrono::nanoseconds length) {
    return [=, &cuda, kernel = cuda.kernel(ptx, name), sink = cuda.allocate(256)] {
        cuda.launch(kernel, blocks, threads, static_cast<std::uint64_t>(length.count()), sink);
    };
}

int filling_blocks(const cuda_driver& cuda) {
    return cuda.sm_count() * (cuda.threads_per_sm() / full_block);
}

known_load steady(const cuda_driver& cuda, const char* ptx, const char* name, int blocks,
                  int threads, std::vector<expectation> more = {}) {
    const double sms = std::min(blocks, cuda.sm_count());
    more.insert(more.begin(),
                {share_near(metric::util, 1, 5),
                 share_near(metric::sm_active, sms / cuda.sm_count(), sms > 1 ? 3 : 0.5)});
    return {timed_kernel(cuda, ptx, name, blocks, threads, step_length),
            [more](double) { return more; }};
}

known_load one_warp(const cuda_driver& cuda) {
    return steady(cuda, kernels_ptx, "single_arithmetic", 1, 32);
}

known_load half_sms(const cuda_driver& cuda) {
    return steady(cuda, kernels_ptx, "single_arithmetic", std::max(cuda.sm_count() / 2, 1), 1024);
}

known_load all_sms(const cuda_driver& cuda) {
    return steady(cuda, kernels_ptx, "single_arithmetic", filling_blocks(cuda), full_block,
                  {share_near(metric::sm_occupancy, 1, 5), share_above(metric::fp32_active, 0.4)});
}

known_load fp64(const cuda_driver& cuda) {
    return steady(cuda, kernels_ptx, "double_arithmetic", 2 * cuda.sm_count(), full_block,
                  {share_above(metric::fp64_active, 0.6)});
}

known_load tensor(const cuda_driver& cuda) {
    if (!cuda.has_tensor_cores()) return {};
    return steady(cuda, tensor_ptx, "matrix_arithmetic", 4 * cuda.sm_count(), full_block,
                  {share_above(metric::tensor_active, 0.3)});
}

// The buffers hold random bytes, because a card can compress zeros, which would hide traffic.
void* pinned_noise(const cuda_driver& cuda) {
    static void* const noise = [&] {
        auto* words = static_cast<std::uint64_t*>(cuda.allocate_pinned(buffer_bytes));
        std::generate_n(words, buffer_bytes / sizeof *words, std::mt19937_64{});
        return words;
    }();
    return noise;
}

device_address device_noise(const cuda_driver& cuda) {
    static const device_address noise = cuda.allocate(buffer_bytes);
    cuda.copy_in(noise, pinned_noise(cuda), buffer_bytes);
    return noise;
}

known_load dram(const cuda_driver& cuda) {
    constexpr int copies = 32;
    return {[&cuda, kernel = cuda.kernel(kernels_ptx, "copy_words"), from = device_noise(cuda),
             to = cuda.allocate(buffer_bytes)] {
                for (int i = 0; i < copies; ++i)
                    cuda.launch(kernel, buffer_bytes / 16 / full_block, full_block, from, to);
            },
            [](double steps_per_s) {
                return std::vector{
                    share_above(metric::memory_util, 0.6),
                    rate_near(metric::dram_bandwidth, 2.0 * copies * buffer_bytes * steps_per_s,
                              0.95, 1.05)};
            }};
}

// The reading may be well above the bytes copied, because the link also carries PCIe's own packets.
template <metric id>
known_load pcie(const cuda_driver& cuda) {
    return {[&cuda, device = device_noise(cuda), host = pinned_noise(cuda)] {
                id == metric::pcie_rx ? cuda.copy_in(device, host, buffer_bytes)
                                      : cuda.copy_out(host, device, buffer_bytes);
            },
            [](double steps_per_s) {
                return std::vector{rate_near(id, buffer_bytes * steps_per_s, 0.95, 1.3)};
            }};
}

// The bursts' period of 23 ms divides no sensor's period, so samples fall on every part of it.
known_load bursts(const cuda_driver& cuda) {
    static constexpr auto length = 10ms;
    return {[&cuda, burst = timed_kernel(cuda, kernels_ptx, "single_arithmetic",
                                         filling_blocks(cuda), full_block, length)] {
                burst();
                cuda.synchronise();
                std::this_thread::sleep_for(13ms);
            },
            [](double steps_per_s) {
                const double duty_cycle = to_seconds(length) * steps_per_s;
                return std::vector{share_near(metric::util, duty_cycle, 7),
                                   share_near(metric::sm_active, duty_cycle, 5)};
            }};
}

struct load_kind {
    const char* name;
    const char* purpose;
    known_load (*make)(const cuda_driver&);
};

constexpr auto load_kinds = std::to_array<load_kind>({
    {"one_warp", "32 threads, which nvidia-smi shows as a full GPU", one_warp},
    {"half_sms", "one block on each of half the SMs", half_sms},
    {"all_sms", "single-precision arithmetic on every SM", all_sms},
    {"fp64", "the same in double precision", fp64},
    {"tensor", "the same on the tensor cores", tensor},
    {"dram", "a copy within GPU memory", dram},
    {"pcie_to_gpu", "copies from pinned host memory", pcie<metric::pcie_rx>},
    {"pcie_from_gpu", "copies to it", pcie<metric::pcie_tx>},
    {"bursts", "10 ms of every SM, then a pause of 13 ms", bursts},
});

}  // namespace
}  // namespace loads

named<std::string> load_names() {
    named<std::string> names;
    for (const auto& each : loads::load_kinds) names.emplace_back(each.name, each.purpose);
    return names;
}

load_result run_load(const std::string& name, micros duration) {
    using namespace loads;
    static const cuda_driver cuda;
    const auto* kind = std::find_if(load_kinds.begin(), load_kinds.end(),
                                    [&](const load_kind& each) { return name == each.name; });
    if (kind == load_kinds.end()) throw user_error("there is no load '{}'", name);
    const known_load work = kind->make(cuda);
    load_result result{name, monotonic_now(), monotonic_now()};
    if (!work.step) return result;
    work.step();  // the first step is slower, so it is not timed
    cuda.synchronise();
    result.start = monotonic_now();
    double steps = 0;
    do {
        work.step();
        cuda.synchronise();
        ++steps;
    } while ((result.end = monotonic_now()) - result.start < duration);
    result.expected = work.expect(steps / to_seconds(result.end - result.start));
    return result;
}

}  // namespace gpumon
