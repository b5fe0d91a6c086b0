#include "scenario.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/os/clock.hpp"

namespace fake_nvml {
namespace {

// The real sensor behaves like a first-order filter.
constexpr double sensor_lag_s = 0.02;

double monotonic_s() { return gpumon::to_seconds(gpumon::monotonic_now()); }

bool applies(const fault& planted, const std::string& call, std::optional<int> gpu) {
    if (planted.gpu && planted.gpu != gpu) return false;
    if (now() < planted.start || now() >= planted.end) return false;
    if (planted.call.empty()) return gpu.has_value();
    if (planted.call.find(':') != std::string::npos) return planted.call == call;
    return call.find(planted.call) != std::string::npos;
}

void spend_cpu(const std::string& call) {
    constexpr auto costs_us = std::to_array<std::pair<const char*, int>>({
        {"EnergyConsumption", 3500},
        {"GetSamples", 500},
        {"GpmSampleGet", 200},
        {"Processes", 100},
        {"MemoryInfo", 70},
        {"nvmlDevice", 8},
    });
    const auto* found = std::find_if(costs_us.begin(), costs_us.end(), [&](const auto& each) {
        return call.find(each.first) != std::string::npos;
    });
    const gpumon::micros cost{call == "gpm:1" ? 1000 : found != costs_us.end() ? found->second : 0};
    for (const auto end = gpumon::read_clock(CLOCK_THREAD_CPUTIME_ID) + cost;
         gpumon::read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        continue;
}

}  // namespace

const scenario& current() {
    // Never destroyed: a thread may be asleep in a call when the process exits.
    static const scenario* const loaded = [] {
        const char* text = std::getenv("FAKE_NVML");
        auto* read = new scenario(gpumon::from_json_text<scenario>(text != nullptr ? text : "{}"));
        read->epoch = read->epoch.value_or(monotonic_s());
        return read;
    }();
    return *loaded;
}

double now() {
    const double epoch = *current().epoch;
    return monotonic_s() - epoch;
}

outcome enter(const std::string& call, std::optional<int> gpu) {
    if (!current().call_log.empty()) {
        std::ofstream(current().call_log, std::ios::app)
            << std::to_string(now()) + ' ' + call + '\n';
    }
    if (current().real_costs) spend_cpu(call);
    outcome result;
    for (const fault& planted : current().faults) {
        if (!applies(planted, call, gpu)) continue;
        if (planted.crash) {
            std::signal(SIGSEGV, SIG_DFL);
            sigset_t none;
            sigemptyset(&none);
            pthread_sigmask(SIG_SETMASK, &none, nullptr);
            std::raise(SIGSEGV);
        }
        std::this_thread::sleep_for(std::chrono::duration<double>(planted.sleep_s));
        if (planted.code) result.code = *planted.code;
        if (planted.value || planted.nan) result.value = planted.value.value_or(NAN);
    }
    return result;
}

double true_energy_j(const gpu& card, double t) {
    double joules = card.power_w * t;
    double level = card.power_w;
    for (const auto& step : card.power_steps) {
        if (t > step.at) joules += (step.watts - level) * (t - step.at);
        level = step.watts;
    }
    return joules;
}

double sensed_power_w(const gpu& card, double t) {
    double watts = card.power_w;
    double level = card.power_w;
    for (const auto& step : card.power_steps) {
        if (t > step.at)
            watts += (step.watts - level) * (1 - std::exp((step.at - t) / sensor_lag_s));
        level = step.watts;
    }
    return watts;
}

}  // namespace fake_nvml
