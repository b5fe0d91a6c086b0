#include "recording/json_lines.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/os/fd.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

// A command line can be megabytes long, and longer when escaped.
constexpr std::size_t longest_line = std::size_t{32} << 20U;

}  // namespace

void for_each_json_line(const std::string& path, const std::function<void(const json&)>& visit,
                        const std::function<void(const std::string&)>& damaged) {
    const unique_fd file = open_file(path, O_RDONLY);
    std::array<char, 16384> block;
    std::string line;
    std::size_t number = 1;
    const auto take_line = [&] {
        try {
            if (!trim(line).empty()) visit(parse_json(line));
        } catch (const std::runtime_error& error) {
            const std::string text = formatted("{}, line {}: {}", path, number, error.what());
            if (!damaged) throw std::runtime_error(text);
            damaged(text);
        }
        line.clear();
        ++number;
    };
    for (ssize_t got = 0; (got = read(file.get(), block.data(), block.size())) > 0;) {
        const auto parts = split({block.data(), static_cast<std::size_t>(got)}, '\n');
        for (const std::string_view& part : parts) {
            line += part;
            if (&part != &parts.back()) take_line();
        }
        if (line.size() > longest_line) {
            throw user_error("{}, line {}: it is longer than 32 MiB", path, number);
        }
    }
}

}  // namespace gpumon
