#include "features/counters/collector/window_samplers.hpp"

#include <system_error>

#include "base/os/clock.hpp"

namespace gpumon {

window_samplers::window_samplers(std::vector<device> gpus, micros origin, environment variables)
    : gpus_(std::move(gpus)),
      origin_(origin),
      variables_(std::move(variables)),
      job_bytes_(gpus_.size()) {
    // The set-up takes about as long as a window, so it is not put off if there is no choice.
    if (gpus_.size() == 1) start(0);
}

void window_samplers::start(std::size_t slot) {
    if (gpus_[slot].fault || gpus_[slot].mig) return;
    try {
        samplers_.try_emplace(slot, gpus_[slot], slot, origin_, variables_);
    } catch (const std::system_error&) {
        return;  // There is no room for a thread now. The next window tries again.
    }
}

// A rank often has a bare context on GPU 0 beside its own GPU. Where the job's memory is unknown,
// all GPUs pass.
void window_samplers::announce(const window_notice& window) {
    if (!window.has_counters) return;
    for (std::size_t slot = 0; slot < gpus_.size(); ++slot) {
        if (job_bytes_[slot] >= std::ranges::max(job_bytes_) / 2) start(slot);
    }
    for (auto& [slot, sampler] : samplers_) sampler.announce(window);
}

void window_samplers::add_to(batch& gathered) {
    if (const std::vector<row>& rows = gathered.all<row>(); !rows.empty()) {
        for (std::size_t slot = 0; slot < gpus_.size(); ++slot)
            job_bytes_[slot] = rows.back().gpu(slot, metric::job_memory).value_or(0);
    }
    for (auto& [slot, sampler] : samplers_) sampler.drain(gathered);
}

void window_samplers::stop() {
    const micros deadline = monotonic_now() + std::chrono::milliseconds{200};
    for (auto& [slot, sampler] : samplers_) sampler.stop();
    for (const auto& [slot, sampler] : samplers_) sampler.wait_until_stopped(deadline);
}

}  // namespace gpumon
