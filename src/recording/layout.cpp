#include "recording/layout.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

// These names are in the order of `column_role`.
constexpr std::array<std::string_view, 5> fixed_names = {"index", "date", "elapsed_time", "pid",
                                                         "message"};

std::size_t slot_for(int index, std::optional<int> mig, std::vector<device>& gpus) {
    auto found = std::find_if(gpus.begin(), gpus.end(), [&](const device& gpu) {
        return gpu.index == index && gpu.mig == mig;
    });
    if (found == gpus.end()) {
        found = gpus.emplace(gpus.end());
        found->index = index;
        found->mig = mig;
        found->is_powered_through_another = mig.has_value();
    }
    return static_cast<std::size_t>(found - gpus.begin());
}

}  // namespace

std::string table_of(const std::string& folder_path) {
    std::filesystem::path path = folder_path;
    if (!path.has_filename()) path = path.parent_path();
    return path.extension() == ".d" ? path.replace_extension() : path;
}

std::vector<column> columns_of(const run_facts& run) {
    std::vector<column> columns = {
        {column_role::index}, {column_role::date}, {column_role::elapsed_time}};
    const auto add_gpus = [&](bool original) {
        for (std::size_t slot = 0; slot < run.gpus.size(); ++slot) {
            const metric_set present = run.gpus[slot].columns();
            for (const auto& info : catalogue()) {
                const bool always = info.tier == tier::always && !run.gpus[slot].mig;
                if (info.scope == scope::gpu && always == original &&
                    (always || present.has(info.id))) {
                    columns.push_back({column_role::gpu, info.id, slot});
                }
            }
        }
    };
    add_gpus(true);
    columns.push_back({column_role::pid});
    columns.push_back({column_role::host, metric::vsize});
    add_gpus(false);
    for (const metric id : {metric::cpu, metric::rss}) {
        if (run.host_metrics.has(id)) columns.push_back({column_role::host, id});
    }
    columns.push_back({column_role::message});
    return columns;
}

std::string column_name(const column& which, const run_facts& run) {
    if (which.role == column_role::host) return std::string(about(which.id).name);
    if (which.role == column_role::gpu) {
        return run.gpus[which.slot].column_prefix().append(about(which.id).name);
    }
    return std::string(fixed_names.at(static_cast<std::size_t>(which.role)));
}

column column_named(std::string_view name, run_facts& run) {
    const auto* fixed = std::find(fixed_names.begin(), fixed_names.end(), name);
    if (fixed != fixed_names.end()) return {static_cast<column_role>(fixed - fixed_names.begin())};
    if (const auto id = find_metric(name); id && about(*id).scope == scope::host) {
        run.host_metrics.add(*id);
        return {column_role::host, *id};
    }
    const auto take_number = [&](std::string_view prefix) {
        const auto underscore = name.find('_');
        if (!name.starts_with(prefix) || underscore == std::string_view::npos)
            return std::optional<int>{};
        const auto number =
            parse_number<int>(name.substr(prefix.size(), underscore - prefix.size()));
        if (number) name.remove_prefix(underscore + 1);
        return number;
    };
    const auto index = take_number("gpu");
    const auto mig = take_number("mig");
    const auto id = find_metric(name);
    if (!index || !id || about(*id).scope != scope::gpu) return {};
    const std::size_t slot = slot_for(*index, mig, run.gpus);
    for (device& card : run.gpus)
        card.is_divided = card.is_divided || (mig && !card.mig && card.index == index);
    run.gpus[slot].set_columns(run.gpus[slot].columns() | metric_set{*id});
    return {column_role::gpu, *id, slot};
}

}  // namespace gpumon
