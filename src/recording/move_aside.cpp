#include "recording/move_aside.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "recording/json_lines.hpp"
#include "recording/launch_context.hpp"
#include "recording/layout.hpp"

namespace gpumon {
namespace {

std::optional<launch_context> recorded_launch(const std::string& table) {
    std::optional<launch_context> found;
    try {
        for_each_json_line(folder_of(table) + '/' + folder_file::run, [&](const json& line) {
            const json* recorded = line.find("environment");
            if (recorded == nullptr) return;
            named<std::string> variables;
            from_json(*recorded, variables);
            found = launch_context::of({{variables.begin(), variables.end()}});
        });
    } catch (const std::runtime_error&) {
        return found;  // A damaged recording must not keep a new run from starting.
    }
    return found;
}

// All the ranks of a launch get the same label, so that one shell pattern finds them.
std::string launch_label(const launch_context& launch) {
    std::vector<std::string> parts;
    if (launch.job_id) parts.push_back("job" + *launch.job_id);
    if (launch.task && launch.task != launch.job_id) parts.push_back("task" + *launch.task);
    if (launch.step) parts.push_back(formatted("step{}", *launch.step));
    if (launch.torchrun_id || parts.empty()) parts.push_back(formatted("try{}", launch.restarts));
    std::string label = join(parts, "-");
    std::ranges::replace_if(
        label, [](char each) { return each == '/' || each == '[' || each == ']'; }, '_');
    return label;
}

bool is_name_taken(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

}  // namespace

std::optional<std::string> name_to_keep(const std::string& table, const launch_context& launch) {
    const auto earlier = recorded_launch(table);
    if (!earlier || !launch.continues(*earlier)) return std::nullopt;
    const std::filesystem::path path = table;
    for (int number = 1;; ++number) {
        const std::string label =
            launch_label(*earlier) + (number > 1 ? formatted("-{}", number) : "");
        std::string name =
            path.parent_path() / formatted("earlier.{}.{}", label, path.filename().string());
        if (!is_name_taken(name) && !is_name_taken(folder_of(name))) return name;
    }
}

bool move_recording(const std::string& from, const std::string& to) {
    // The table moves last, because its lock keeps other runs away from the folder.
    if (std::rename(folder_of(from).c_str(), folder_of(to).c_str()) != 0) return false;
    if (std::rename(from.c_str(), to.c_str()) == 0) return true;
    std::rename(folder_of(to).c_str(), folder_of(from).c_str());
    return false;
}

}  // namespace gpumon
