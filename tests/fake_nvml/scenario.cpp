#include "scenario.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cmath>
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

bool is_active(const fault& planted) {
    const double t = now() - time_of(planted.cue);
    return planted.start <= t && t < planted.end;
}

void sleep_through(const fault& planted) {
    constexpr double check_period_s = 0.02;
    const double end = now() + planted.sleep_s;
    while (now() < end && is_active(planted)) {
        std::this_thread::sleep_for(
            std::chrono::duration<double>(std::min(end - now(), check_period_s)));
    }
}

bool applies(const fault& planted, const std::string& call, std::optional<int> gpu) {
    if (planted.gpu && planted.gpu != gpu) return false;
    if (!is_active(planted)) return false;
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

double epoch_wall_s() {
    // The offset is read once, so that a moment always converts to the same time.
    static const double offset =
        gpumon::to_seconds(gpumon::read_clock(CLOCK_REALTIME)) - monotonic_s();
    return *current().epoch + offset;
}

double time_of(const std::string& cue) {
    if (cue.empty()) return 0;
    const char* folder = std::getenv("CUES");
    struct stat file = {};
    if (folder == nullptr || stat((folder + ('/' + cue)).c_str(), &file) != 0) return INFINITY;
    return std::chrono::duration<double>(gpumon::nanos_of(file.st_mtim)).count() - epoch_wall_s();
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
        sleep_through(planted);
        if (planted.code) result.code = *planted.code;
        if (planted.value || planted.nan) result.value = planted.value.value_or(NAN);
    }
    return result;
}

double true_energy_j(const gpu& card, double t) {
    double joules = card.power_w * t;
    double level = card.power_w;
    for (const auto& step : card.power_steps) {
        const double at = time_of(step.cue) + step.at;
        if (t > at) joules += (step.watts - level) * (t - at);
        level = step.watts;
    }
    return joules;
}

double sensed_power_w(const gpu& card, double t) {
    double watts = card.power_w;
    double level = card.power_w;
    for (const auto& step : card.power_steps) {
        const double at = time_of(step.cue) + step.at;
        if (t > at) watts += (step.watts - level) * (1 - std::exp((at - t) / sensor_lag_s));
        level = step.watts;
    }
    return watts;
}

}  // namespace fake_nvml
