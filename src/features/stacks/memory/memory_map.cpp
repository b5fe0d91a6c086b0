#include "features/stacks/memory/memory_map.hpp"

#include <algorithm>

#include "base/text/strings.hpp"

namespace gpumon {
namespace {

// Removes the text up to the next `separator` from `line`, and returns it.
std::string_view take_map_field(std::string_view& line, char separator = ' ') {
    const std::string_view field = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(line.size(), field.size() + 1));
    return field;
}

// "7f3a1c000000-7f3a1c021000 r-xp 00026000 fe:00 1835 /usr/lib/libc.so.6"
std::optional<memory_mapping> parse_mapping(std::string_view line) {
    const auto begin = parse_hex(take_map_field(line, '-'));
    const auto end = parse_hex(take_map_field(line));
    const std::string_view permissions = take_map_field(line);
    const auto offset = parse_hex(take_map_field(line));
    take_map_field(line);  // the device that holds the file
    const auto inode = parse_number<std::uint64_t>(take_map_field(line));
    if (!begin || !end || *begin >= *end || permissions.size() != 4 || !offset || !inode)
        return std::nullopt;

    constexpr std::string_view deleted = " (deleted)";
    std::string_view path = trim(line);
    const bool is_deleted = path.ends_with(deleted);
    if (is_deleted) path.remove_suffix(deleted.size());
    return memory_mapping{.range = {*begin, *end},
                          .file_offset = *offset,
                          .inode = *inode,
                          .is_readable = permissions[0] == 'r',
                          .is_executable = permissions[2] == 'x',
                          .is_shared = permissions[3] == 's',
                          .is_deleted = is_deleted,
                          .path = std::string{path}};
}

}  // namespace

bool memory_mapping::is_safe_to_read() const {
    // Drivers map their memory as shared, whatever the device's name. Code, stacks and Python's
    // objects are private.
    if (!is_readable || is_shared) return false;
    // /dev/shm is an ordinary file system, to which clusters copy environments for speed.
    if (path.starts_with("/dev/")) return path.starts_with("/dev/shm/");
    if (path.starts_with('/')) return !path.starts_with("/sys/") && !path.starts_with("/proc/");
    return path.empty() || path == "[heap]" || path == "[vdso]" || path.starts_with("[stack") ||
           path.starts_with("[anon:");
}

std::vector<memory_mapping> parse_memory_map(std::string_view text) {
    std::vector<memory_mapping> map;
    while (!text.empty()) {
        auto mapping = parse_mapping(take_map_field(text, '\n'));
        if (!mapping) continue;
        // The text is read in pieces, between which mappings may merge. The later line is newer.
        while (!map.empty() && map.back().range.begin >= mapping->range.begin) map.pop_back();
        if (!map.empty())
            map.back().range.end = std::min(map.back().range.end, mapping->range.begin);
        map.push_back(std::move(*mapping));
    }
    return map;
}

const memory_mapping* find_mapping(const std::vector<memory_mapping>& map, remote_address address) {
    const auto found = std::partition_point(
        map.begin(), map.end(), [&](const memory_mapping& m) { return m.range.end <= address; });
    return found != map.end() && found->range.contains(address) ? &*found : nullptr;
}

}  // namespace gpumon
