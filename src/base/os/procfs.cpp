#include "base/os/procfs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text/strings.hpp"

namespace gpumon {
namespace {

micros ticks_to_time(std::int64_t ticks) {
    static const long ticks_per_second = sysconf(_SC_CLK_TCK);
    return micros{ticks * 1'000'000 / ticks_per_second};
}

}  // namespace

std::optional<process_stat> procfs::read_stat(const unique_fd& file) {
    std::array<char, 1024> buffer;
    std::string_view line = read_from_start(file, buffer);
    // The name is in brackets, and may itself hold spaces and brackets.
    const auto open = line.find(" (");
    const auto close = line.rfind(") ");
    if (open == std::string_view::npos || close == std::string_view::npos || close < open) {
        return std::nullopt;
    }
    process_stat stat;
    stat.pid = parse_number<pid_t>(line.substr(0, open)).value_or(0);
    stat.name = line.substr(open + 2, close - open - 2);
    line.remove_prefix(close + 2);

    std::array<std::string_view, 39> fields;  // numbered as in proc(5)
    for (std::size_t i = 3; i < fields.size(); ++i) {
        fields.at(i) = line.substr(0, line.find(' '));
        line.remove_prefix(std::min(line.size(), fields.at(i).size() + 1));
    }
    if (fields[3].empty() || fields[24].empty()) return std::nullopt;
    const auto number = [&](std::size_t i) {
        return parse_number<std::int64_t>(fields.at(i)).value_or(0);
    };
    static const long page_bytes = sysconf(_SC_PAGESIZE);
    stat.state = fields[3][0];
    stat.parent = static_cast<pid_t>(number(4));
    stat.cpu = ticks_to_time(number(14) + number(15));
    stat.reaped_cpu = ticks_to_time(number(16) + number(17));
    stat.threads = static_cast<int>(number(20));
    stat.start_ticks = static_cast<std::uint64_t>(number(22));
    stat.vsize_bytes = static_cast<std::uint64_t>(number(23));
    stat.rss_bytes = static_cast<std::uint64_t>(number(24) * page_bytes);
    stat.is_thread = number(38) == -1;  // only a thread has no exit signal
    return stat;
}

unique_fd procfs::open_stat(pid_t pid) const {
    return open_file(root_ + '/' + std::to_string(pid) + "/stat", O_RDONLY);
}

std::optional<process_stat> procfs::stat(pid_t pid) const {
    const unique_fd file = open_stat(pid);
    return file ? read_stat(file) : std::nullopt;
}

std::vector<pid_t> procfs::pids() const {
    std::vector<pid_t> found;
    for (const std::string& name : names_in(root_, "")) {
        if (const auto pid = parse_number<pid_t>(name)) found.push_back(*pid);
    }
    std::sort(found.begin(), found.end());
    return found;
}

std::vector<pid_t> procfs::thread_ids(pid_t pid) const {
    std::vector<pid_t> ids = procfs(root_ + '/' + std::to_string(pid) + "/task").pids();
    std::rotate(ids.begin(), std::ranges::lower_bound(ids, pid), ids.end());
    return ids;
}

std::vector<std::string> procfs::command_line(pid_t pid) const {
    std::string block = read_file(root_ + '/' + std::to_string(pid) + "/cmdline").value_or("");
    block.erase(block.find_last_not_of('\0') + 1);
    if (block.empty()) return {};
    const auto words = split(block, '\0');
    return {words.begin(), words.end()};
}

std::optional<pid_t> procfs::last_pid() {
    if (!loadavg_) loadavg_ = open_file(root_ + "/loadavg", O_RDONLY);
    std::array<char, 128> buffer;
    const std::string_view line = trim(read_from_start(loadavg_, buffer));
    const auto pid = parse_number<pid_t>(line.substr(line.rfind(' ') + 1));
    return pid > 0 ? pid : std::nullopt;  // sandboxes report 0
}

bool has_gone(pid_t pid) {
    const auto stat = procfs{}.stat(pid);
    return stat ? stat->has_ended() : getpgid(pid) < 0 && errno == ESRCH;
}

}  // namespace gpumon
