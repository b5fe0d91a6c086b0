// Samples one GPU's hardware counters through CUPTI. Sampling makes no CUDA context, and costs the
// job nothing.
#pragma once

#include <map>
#include <vector>

#include "base/os/environment.hpp"
#include "features/counters/records.hpp"
#include "model/device.hpp"

namespace gpumon {

// Every failure throws, with the cause and the fix.
class pm_sampler {
public:
    // `read` must be called at least every `max_wait`.
    pm_sampler(const device& gpu, int hz, micros max_wait, const environment& variables);
    pm_sampler(const pm_sampler&) = delete;
    pm_sampler& operator=(const pm_sampler&) = delete;
    ~pm_sampler();

    // Starts sampling afresh, whatever state the sampler is in.
    void restart();
    // Appends the samples taken since the last call. Their times are on the wall clock.
    void read(std::vector<counter_sample>& out);

private:
    template <typename Arguments>
    Arguments call(const char* function, Arguments arguments) const;
    void make_config();
    void stop() noexcept;

    void* cupti_;
    std::size_t device_;  // CUDA's ordinal
    std::uint64_t interval_ns_;
    std::uint32_t max_samples_;
    std::uint32_t trigger_ = 0;
    void* host_ = nullptr;
    void* sampler_ = nullptr;
    std::vector<std::uint8_t> availability_;
    std::vector<std::uint8_t> config_;
    std::vector<std::uint8_t> image_;
    bool has_read_ = false;
    mutable std::map<const char*, void*> functions_;
};

}  // namespace gpumon
