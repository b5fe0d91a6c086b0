#include "import/open_table.hpp"

#include <filesystem>

#include <algorithm>

#include "base/text/format.hpp"
#include "import/smi_reader.hpp"
#include "recording/layout.hpp"
#include "recording/table_reader.hpp"

namespace gpumon {

std::unique_ptr<table_source> open_table(const std::string& path, std::optional<micros> interval) {
    std::error_code ignored;
    csv_reader csv(std::filesystem::is_directory(path, ignored) ? table_of(path) : path);
    auto header = csv.find_header([](std::string_view name) {
        return table_reader::is_key(name) || smi_reader::is_key(name);
    });
    if (header.empty()) {
        throw csv.error_at(
            1, formatted(
                   "this is not a recording: no header in its first {} lines has elapsed_time, or "
                   "a field of nvidia-smi such as power.draw (leave noheader out of its --format)",
                   csv_reader::max_title_lines));
    }
    if (std::any_of(header.begin(), header.end(), table_reader::is_key)) {
        return std::make_unique<table_reader>(std::move(csv), header);
    }
    return std::make_unique<smi_reader>(std::move(csv), std::move(header), interval);
}

}  // namespace gpumon
