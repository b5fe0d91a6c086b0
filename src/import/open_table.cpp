#include "import/open_table.hpp"

#include <filesystem>

#include <algorithm>
#include <array>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "import/smi_reader.hpp"
#include "recording/layout.hpp"
#include "recording/table_reader.hpp"

namespace gpumon {
namespace {

struct input_format {
    // Whether a header that has this column, in lower case, is of this format.
    bool (*is_key)(std::string_view column);
    // `csv` has just found `header`.
    std::unique_ptr<table_source> (*open)(csv_reader csv, const std::vector<std::string>& header,
                                          std::optional<micros> interval);
    // What `is_key` looks for, in the words of the error for a file that no format recognises.
    const char* key_description;
};

// Where a header suits several formats, the first one opens it.
constexpr auto input_formats = std::to_array<input_format>({
    {table_reader::is_key,
     [](csv_reader csv, const std::vector<std::string>& header,
        std::optional<micros> /*interval*/) -> std::unique_ptr<table_source> {
         return std::make_unique<table_reader>(std::move(csv), header);
     },
     "elapsed_time"},
    {smi_reader::is_key, smi_reader::open,
     "a field of nvidia-smi such as power.draw (leave noheader out of its --format)"},
});

bool is_key_of_any_format(std::string_view column) {
    return std::any_of(input_formats.begin(), input_formats.end(),
                       [&](const input_format& format) { return format.is_key(column); });
}

}  // namespace

std::unique_ptr<table_source> open_table(const std::string& path, std::optional<micros> interval) {
    std::error_code ignored;
    csv_reader csv(std::filesystem::is_directory(path, ignored) ? table_of(path) : path);
    const auto header = csv.find_header(is_key_of_any_format);
    std::vector<std::string> keys;
    for (const input_format& format : input_formats) {
        if (std::any_of(header.begin(), header.end(), format.is_key))
            return format.open(std::move(csv), header, interval);
        keys.emplace_back(format.key_description);
    }
    throw csv.error_at(1,
                       formatted("this is not a recording: no header in its first {} lines has {}",
                                 csv_reader::max_title_lines, join(keys, ", or ")));
}

bool has_table_header(const std::string& path) {
    try {
        return !csv_reader(path).find_header(is_key_of_any_format).empty();
    } catch (const std::runtime_error&) {
        return false;  // The file is empty, unreadable or not text.
    }
}

}  // namespace gpumon
