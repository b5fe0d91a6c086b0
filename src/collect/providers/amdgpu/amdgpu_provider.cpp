#include "collect/providers/amdgpu/amdgpu_provider.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "collect/providers/amdgpu/sysfs.hpp"
#include "collect/providers/process_queries.hpp"

namespace gpumon {
namespace amdgpu {
namespace {

// Reading a file can send a message to the card's controller, so faster rows share a reading.
constexpr std::chrono::milliseconds min_period{20};

failure failure_to_read(const std::string& path) {
    const int error = errno;
    // A card that is powered down answers EPERM or EBUSY.
    const auto what = error == ENOENT || error == EOPNOTSUPP || error == EINVAL
                          ? failure_kind::unsupported
                      : error == EPERM || error == EBUSY || error == EACCES ? failure_kind::refused
                      : error == ENODEV                                     ? failure_kind::gpu_lost
                                                                            : failure_kind::error;
    return {what, formatted("{}: {}", std::filesystem::path(path).filename().string(),
                            error_text(error))};
}

std::optional<double> read_into(answer& out, const std::string& path) {
    const auto value = read_number(path);
    if (!value) out.failed = failure_to_read(path);
    return value;
}

std::string temperature_file(const card& gpu, std::initializer_list<const char*> labels) {
    for (const char* label : labels) {
        for (int sensor = 1; sensor <= 3; ++sensor) {
            const std::string stem = formatted("{}/temp{}_", gpu.hwmon, sensor);
            if (read_line(stem + "label").value_or(sensor == 1 ? "edge" : "") == label &&
                read_number(stem + "input"))
                return stem + "input";
        }
    }
    return formatted("{}/a temperature labelled {}", gpu.hwmon, *labels.begin());
}

// The file lists the clock's levels, and marks the current one with a star: "1: 1700Mhz *".
void read_clock_level(const std::string& path, metric id, answer& out) {
    const auto levels = read_file(path);
    if (!levels) out.failed = failure_to_read(path);
    for (const auto line : split(levels ? std::string_view(*levels) : "", '\n')) {
        if (line.find('*') == std::string_view::npos) continue;
        const auto value = trim(line.substr(line.find(':') + 1));
        out.put(id, parse_number<double>(value.substr(0, value.find_first_of("Mm"))).value_or(NAN));
    }
}

// Notes in `clients` the bytes of GPU memory that one descriptor's fdinfo reports. The key is the
// driver's client id, because several descriptors can share one client.
void add_drm_client(const std::string& facts, const card& gpu,
                    std::map<std::string, double>& clients) {
    std::map<std::string_view, std::string_view> fields;
    for (const auto line : split(facts, '\n'))
        fields[line.substr(0, line.find(':'))] = trim(line.substr(line.find(':') + 1));
    if (gpu.facts.pci_address != fields["drm-pdev"]) return;
    const auto amount = fields.contains("drm-memory-vram") ? fields["drm-memory-vram"]
                                                           : fields["drm-resident-vram"];
    const double unit_bytes = amount.ends_with("KiB")   ? 1024
                              : amount.ends_with("MiB") ? 1024 * 1024
                                                        : 1;
    clients[std::string(fields["drm-client-id"])] =
        parse_number<double>(amount.substr(0, amount.find(' '))).value_or(0) * unit_bytes;
}

// ROCm's processes are all in KFD's list. Others show only in their descriptors, and those are
// looked at for the job alone.
process_lister lister_for(const card& gpu, const std::string& root,
                          const std::shared_ptr<process_tree>& job) {
    return [=](std::vector<gpu_process>& processes) -> std::optional<failure> {
        const std::string list = root + "/sys/class/kfd/kfd/proc/";
        for (const std::string& name : names_in(list, "")) {
            const auto bytes =
                read_number(formatted("{}{}/vram_{}", list, name, gpu.kfd_id.value_or(0)));
            if (bytes > 0) processes.push_back({parse_number<pid_t>(name).value_or(0), bytes});
        }
        for (const process_stat& member : job->members(monotonic_now())) {
            if (std::any_of(processes.begin(), processes.end(),
                            [&](const gpu_process& each) { return each.pid == member.pid; }))
                continue;
            const std::string folder = formatted("{}/proc/{}/fdinfo/", root, member.pid);
            std::map<std::string, double> clients;
            for (const std::string& fd : names_in(folder, ""))
                add_drm_client(read_file(folder + fd).value_or(""), gpu, clients);
            double bytes = 0;
            for (const auto& [id, held] : clients) bytes += held;
            if (bytes > 0) processes.push_back({member.pid, bytes});
        }
        return std::nullopt;
    };
}

class provider final : public gpu_provider {
public:
    provider(std::string root, int first_index)
        : root_(std::move(root)), cards_(find_cards(root_, first_index)) {
        for (const card& each : cards_) devices_.push_back(each.facts);
    }

    const std::vector<device>& devices() const override { return devices_; }

    card_health health(const device& facts) const override {
        const card& gpu = card_of(facts);
        const auto link_width = [&](const char* file) {
            const auto count = parse_number<int>(read_line(gpu.folder + file).value_or(""));
            return count > 0 && count <= 32 ? count : std::nullopt;
        };
        // Its first line is like "ue: 0".
        const std::string errors = read_line(gpu.folder + "/ras/umc_err_count").value_or("");
        return {facts.index, link_width("/current_link_width"), link_width("/max_link_width"),
                errors.starts_with("ue: ") ? parse_number<std::int64_t>(errors.substr(4))
                                           : std::nullopt,
                user_names(lister_for(gpu, root_, std::make_shared<process_tree>()))};
    }

    std::vector<query> open(const device& facts, const source_settings& settings) override {
        const card& gpu = card_of(facts);
        std::vector<query> queries;
        const auto add = [&](const char* name, metric_set metrics,
                             std::function<void(answer&)> read) {
            metrics = metrics & settings.choice.metrics;
            if (metrics.any())
                queries.push_back({.name = name,
                                   .metrics = metrics,
                                   .period = std::max<micros>(settings.interval, min_period),
                                   .read = std::move(read)});
        };
        const auto add_file = [&](const char* name, metric id, const std::string& path,
                                  double divisor) {
            add(name, {id}, [=](answer& out) {
                if (const auto value = read_into(out, path)) out.put(id, *value / divisor);
            });
        };
        const auto add_clock = [&](const char* name, metric id, const char* sensor,
                                   const char* levels) {
            if (read_number(gpu.hwmon + sensor)) return add_file(name, id, gpu.hwmon + sensor, 1e6);
            add(name, {id}, std::bind_front(read_clock_level, gpu.folder + levels, id));
        };
        add_file("temperature", metric::temp, temperature_file(gpu, {"edge", "junction"}), 1e3);
        if (!facts.is_powered_through_another)
            add_file("power", metric::power, gpu.power_file, 1e6);
        add_file("utilisation", metric::util, gpu.folder + "/gpu_busy_percent", 100);
        add_file("memory utilisation", metric::memory_util, gpu.folder + "/mem_busy_percent", 100);
        add_file("memory temperature", metric::memory_temp, temperature_file(gpu, {"mem"}), 1e3);
        add_clock("SM clock", metric::sm_clock, "/freq1_input", "/pp_dpm_sclk");
        add_clock("memory clock", metric::memory_clock, "/freq2_input", "/pp_dpm_mclk");
        add("memory", {metric::memory_usage, metric::memory_free, metric::memory_total},
            [folder = gpu.folder](answer& out) {
                const auto used = read_into(out, folder + "/mem_info_vram_used");
                const auto total = read_into(out, folder + "/mem_info_vram_total");
                if (!used || !total) return;
                out.put(metric::memory_usage, *used <= *total ? *used : NAN);
                out.put(metric::memory_free, *total - *used);
                out.put(metric::memory_total, *total);
            });
        if (settings.choice.metrics.has(metric::job_memory))
            queries.push_back(
                job_memory_query(facts.index, lister_for(gpu, root_, settings.job), settings));
        return queries;
    }

    query watch(const device& facts, const source_settings& settings) override {
        // With an empty job, the lister reads only KFD's list, which is cheap.
        return unrecorded_use_query(
            facts.index, lister_for(card_of(facts), root_, std::make_shared<process_tree>()),
            settings);
    }

private:
    const card& card_of(const device& facts) const {
        return cards_.at(static_cast<std::size_t>(facts.index - devices_.at(0).index));
    }

    std::string root_;
    std::vector<card> cards_;
    std::vector<device> devices_;
};

}  // namespace
}  // namespace amdgpu

std::shared_ptr<gpu_provider> open_amdgpu(const std::string& root, int first_index) {
    return std::make_shared<amdgpu::provider>(root, first_index);
}

}  // namespace gpumon
