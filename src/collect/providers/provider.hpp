// A vendor's GPUs: finds them, and makes the queries that read them.
#pragma once

#include <memory>
#include <stdexcept>
#include <vector>

#include "base/os/process_tree.hpp"
#include "collect/providers/query.hpp"
#include "model/device.hpp"
#include "model/health.hpp"

namespace gpumon {

struct source_settings {
    micros interval{};  // between rows
    metric_choice choice;
    std::shared_ptr<process_tree> job;
    // True for `top` and `serve`, which watch the machine and not a job. The queries then list
    // every process, and keep the energy fresh.
    bool is_watched = false;
    // Power is to be the driver's mean and not its instant reading, where it has both.
    bool wants_mean_power = false;

    micros period_of(metric id) const { return std::max<micros>(interval, about(id).period); }
};

// The vendor's driver is not on this machine, which is no fault if another's is.
struct no_driver_error : std::runtime_error {
    using runtime_error::runtime_error;
};

class gpu_provider {
public:
    virtual ~gpu_provider() = default;

    // Every GPU that we may use, broken ones included.
    virtual const std::vector<device>& devices() const = 0;
    // Describes the MIG slice with this UUID, which is one of a device's `mig_uuids`.
    virtual device slice(const std::string& uuid) const { throw std::out_of_range(uuid); }
    virtual card_health health(const device& gpu) const = 0;
    // The queries that record `gpu`, which has no fault.
    virtual std::vector<query> open(const device& gpu, const source_settings& settings) = 0;
    // A query that tells when the job turns up on `gpu`, which is not being recorded.
    virtual query watch(const device& gpu, const source_settings& settings) = 0;
};

}  // namespace gpumon
