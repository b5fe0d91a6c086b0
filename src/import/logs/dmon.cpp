// Reads the lines of `nvidia-smi dmon` and of `dcgmi dmon`, whose columns are set off by spaces:
//
//   # gpu    pwr     sm          #Entity   SMACT   POWER
//   # Idx      W      %          ID                W
//       0    200     90          GPU 0     0.800   300.000
//
// A script may have put a time before every line.
#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "import/logs/formats.hpp"

namespace gpumon {
namespace {

struct dmon_header {
    std::vector<std::string> names;
    field_finder find = nullptr;
    std::size_t stamp_words = 0;  // of a script's time, before the '#'
};

std::optional<dmon_header> dmon_header_in(std::string_view line) {
    const std::size_t hash = line.find('#');
    if (hash == std::string_view::npos) return std::nullopt;
    dmon_header header;
    for (const std::string_view word : words_in(line.substr(hash + 1)))
        header.names.push_back(lower_case(word));
    // nvidia-smi pmon, which lists processes, has some of the same columns.
    if (std::ranges::count(header.names, "pid") > 0) return std::nullopt;

    std::ptrdiff_t most_readings = 0;
    for (const field_finder find : {find_smi_dmon_field, find_dcgm_field}) {
        const auto first_other = std::ranges::find_if(header.names, [&](const std::string& name) {
            return name != "date" && name != "time";
        });
        const log_field* id = first_other != header.names.end() ? find(*first_other) : nullptr;
        const auto count = std::ranges::count_if(
            header.names, [&](const std::string& name) { return is_reading(find(name)); });
        if (id == nullptr || id->kind != log_field::role::index || count <= most_readings) continue;
        most_readings = count;
        header.find = find;
    }
    if (header.find == nullptr) return std::nullopt;
    const std::vector<std::string_view> stamp = words_in(line.substr(0, hash));
    std::string text = join({stamp.begin(), stamp.end()}, " ");
    std::erase_if(text, [](char byte) { return byte == '[' || byte == ']'; });
    if (log_clock().read(text)) {
        header.stamp_words = stamp.size();
        header.names.insert(header.names.begin(), "time");
    }
    return header;
}

class dmon_lines final : public log_lines {
public:
    using log_lines::log_lines;

    std::optional<micros> default_interval() const override { return std::chrono::seconds{1}; }

private:
    static bool is_value(std::string_view word) {
        return is_digit(word[0]) || means_no_value(word);
    }
    static bool begins_line_of_units(std::string_view word) {
        return word == "#" || word == "#Idx" || word == "#YYYYMMDD" || word == "#HH:MM:SS" ||
               lower_case(word) == "id";
    }

    bool read_header() {
        const auto header = dmon_header_in(csv_.record());
        if (!header) return false;
        const std::string_view before = csv_.record().substr(0, csv_.record().find('#'));
        if (header->stamp_words == 0 && !words_in(before).empty())
            skip(csv_.line(), "it was cut short");
        stamp_words_ = header->stamp_words;
        set_columns(header->names, header->find);
        is_after_header_ = true;
        return true;
    }

    bool read_line(log_entry& into) override {
        std::vector<std::string_view> cells = words_in(csv_.record());
        if (cells.empty() || read_header()) return false;
        const bool is_after_header = std::exchange(is_after_header_, false);
        if (names().empty() || cells.size() <= stamp_words_) return pass_other_line(), false;
        if (is_after_header && begins_line_of_units(cells[stamp_words_])) return false;

        const auto own = cells.begin() + static_cast<long>(stamp_words_);
        const bool has_entity = lower_case(*own) == "gpu";
        const bool resembles_row = std::all_of(own + (has_entity ? 1 : 0), cells.end(), is_value);
        if (has_entity) cells.erase(own);
        if (stamp_words_ > 1) {
            cells[0] = {cells[0].data(),
                        cells[stamp_words_ - 1].data() + cells[stamp_words_ - 1].size()};
            cells.erase(cells.begin() + 1, cells.begin() + static_cast<long>(stamp_words_));
        }
        const bool fits = cells.size() == names().size();
        // The columns have fixed widths, so a shorter line than the last has lost some of its end.
        const std::size_t width = trim(csv_.record()).size();
        if (resembles_row && csv_.is_unfinished() && (!fits || width < last_width_)) {
            cut_at_ = csv_.line();
        } else if (!resembles_row && !(fits && has_entity)) {
            pass_other_line();
        } else if (fits) {
            read_cells(cells, into);
            last_width_ = width;
            return true;
        } else if (!pass_date_line()) {
            pass_damaged_row(
                formatted("it has {} values, but the header has {}", cells.size(), names().size()));
        }
        return false;
    }

    std::size_t stamp_words_ = 0;
    std::size_t last_width_ = 0;
    bool is_after_header_ = false;
};

}  // namespace

bool is_dmon_header(std::string_view line) { return dmon_header_in(line).has_value(); }

std::unique_ptr<log_lines> open_dmon(csv_reader csv) {
    return std::make_unique<dmon_lines>(std::move(csv));
}

}  // namespace gpumon
