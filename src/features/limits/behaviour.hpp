// What a GPU was doing, judged from its mean readings over some time. docs/findings.md has the
// rules.
#pragma once

#include "analysis/statistics/weighted_means.hpp"
#include "model/device.hpp"

namespace gpumon {

enum class behaviour : std::uint8_t {
    unknown,  // nothing says whether it worked
    idle,
    waiting,
    pcie_in,
    pcie_out,
    dram,
    few_sms,
    low_occupancy,
    tensor,
    fp64,
    fp32,
    fp16,
    communicating,  // few SMs work, but NVLink does
    mixed,          // busy, with no one limit that the readings show
};
constexpr std::size_t behaviour_count = static_cast<std::size_t>(behaviour::mixed) + 1;

struct arithmetic_pipe {
    behaviour is;
    metric id;
    const char* name;
    double bound_at;  // the share of busy cycles from which it is the limit
};

// Good matrix products keep the tensor cores at 60 to 70%, so their bar is lower.
inline constexpr std::array<arithmetic_pipe, 4> arithmetic_pipes = {{
    {behaviour::tensor, metric::tensor_active, "tensor", 0.5},
    {behaviour::fp64, metric::fp64_active, "FP64", 0.6},
    {behaviour::fp32, metric::fp32_active, "FP32", 0.6},
    {behaviour::fp16, metric::fp16_active, "FP16", 0.6},
}};

// The share of the time in which anything ran.
std::optional<double> busy_share(const readings& means);
// Known to be neither running nor copying anything.
bool is_quiet(const readings& values, const device& gpu);
behaviour classify(const readings& means, const device& gpu);

// What limits the kernels while they run, however seldom that is.
behaviour classify_kernels(const readings& means, double busy);

// Some time, and the readings in it.
struct timed_readings {
    double seconds = 0;
    weighted_means evidence;

    void add(const timed_readings& other, double share = 1) {
        seconds += other.seconds * share;
        evidence.add(other.evidence, share);
    }
};

// How one GPU's time divides among behaviours.
class behaviour_profile {
public:
    void add(behaviour is, const timed_readings& time, double share = 1);
    void add(const behaviour_profile& other);

    const std::vector<std::pair<behaviour, timed_readings>>& parts() const { return parts_; }
    timed_readings total() const;

private:
    std::vector<std::pair<behaviour, timed_readings>> parts_;
};

}  // namespace gpumon
