// Reads the lines of `nvidia-smi --query-gpu --format=csv`.
#include <algorithm>

#include "base/text/strings.hpp"
#include "import/logs/formats.hpp"

namespace gpumon {
namespace {

bool begins_with_digit(std::string_view cell) {
    cell = trim(cell);
    if (cell.starts_with('[')) cell.remove_prefix(1);
    return !cell.empty() && is_digit(cell[0]);
}

// Commas may be decimal marks, so any other separator that most lines have comes first.
char separator_for(std::string_view head) {
    const std::vector<std::string_view> lines = split(head, '\n');
    const auto lines_with = [&](char separator) {
        return std::ranges::count_if(lines, [&](std::string_view line) {
            return line.find(separator) != std::string_view::npos;
        });
    };
    for (const char separator : {';', '\t', '|'}) {
        if (lines_with(separator) * 2 > lines_with(',')) return separator;
    }
    return ',';
}

class smi_csv_lines final : public log_lines {
public:
    // `counted_in` says where `header` comes from. `titles` are the lines above it.
    smi_csv_lines(csv_reader csv, std::vector<std::string> header, const char* counted_in,
                  std::string_view titles = {})
        : log_lines(std::move(csv)), counted_in_(counted_in) {
        for (const std::string_view line : split(titles, '\n')) take_date(line);
        take_header(std::move(header));
    }

private:
    void take_header(std::vector<std::string> header) {
        // A script that stamps every line also stamps the header.
        if (log_clock().read(header[0])) header[0] = "timestamp";
        set_columns(header, find_smi_field);
    }

    bool read_header() {
        std::vector<std::string> found = csv_.names();
        if (std::ranges::none_of(found, is_smi_csv_key) ||
            (found.size() == 1 && names().size() > 1))
            return false;
        // A run that was killed in mid-line leaves that line to the next run's header.
        const std::size_t count = names().size();
        if (found.size() >= count && found[found.size() - count].ends_with(names()[0]) &&
            std::equal(names().rbegin(), names().rend() - 1, found.rbegin())) {
            if (found != names()) skip(csv_.line(), "it was cut short");
            found = names();
        }
        take_header(std::move(found));
        return true;
    }

    // nvidia-smi buffers its output, so a log that is still growing can end in mid-number.
    bool is_cut_short() {
        const auto& cells = csv_.cells();
        if (!csv_.is_unfinished() || cells.size() > names().size()) return false;
        if (cells.size() < names().size() || csv_.ends_inside_quotes()) return true;
        const std::string last = lower_case(trim(cells.back()));
        return ends_in_unit_ && (last.empty() || !means_no_value(last)) && !last_cell_has_unit();
    }

    bool last_cell_has_unit() {
        const std::size_t last = names().size() - 1;
        const log_field* field = field_at(last);
        return field != nullptr && !field->unit.empty() &&
               lower_case(trim(csv_.cells()[last])).ends_with(field->unit);
    }

    // Without headers, a line that a kill has cut goes on with the next run's first row.
    void drop_cut_row() {
        constexpr std::string_view example = "2026/12/25 10:07:40.282";
        const std::string_view line = csv_.record();
        const std::size_t slash = line.rfind('/', line.rfind(':'));
        if (names()[0] != "timestamp" || slash == std::string_view::npos ||
            slash <= example.rfind('/') || !begins_with_digit(line))
            return;
        const std::size_t begin = slash - example.rfind('/');
        if (trim(line.substr(0, begin)).empty() || line[begin + example.find('/')] != '/' ||
            !log_clock().read(line.substr(begin, example.size())))
            return;
        // A script may put a time of its own before nvidia-smi's.
        if (std::ranges::count(names(), "timestamp") > 1) return;
        skip(csv_.line(), "it was cut short");
        csv_.drop_from_record(begin);
    }

    bool read_line(log_entry& into) override {
        drop_cut_row();
        const auto& cells = csv_.cells();
        if (std::ranges::all_of(cells, [](auto cell) { return trim(cell).empty(); })) return false;
        const auto problem = cell_count_problem(names().size(), names().size(), counted_in_);
        const bool ends_in_number = !problem && begins_with_digit(cells[names().size() - 1]);
        if (!ends_in_number && read_header()) return false;
        // A spreadsheet pads every line to the table's width.
        const bool is_one_cell = std::all_of(cells.begin() + 1, cells.end(),
                                             [](auto cell) { return trim(cell).empty(); });
        if ((problem || is_one_cell) && !csv_.is_unfinished() && pass_date_line()) return false;

        const auto values = static_cast<std::size_t>(std::ranges::count_if(cells, [](auto cell) {
            return begins_with_digit(cell) || (!trim(cell).empty() && means_no_value(cell));
        }));
        const bool resembles_row =
            problem ? !is_one_cell && values * 2 >= cells.size() : values > 0;
        if ((resembles_row || begins_with_digit(cells[0])) && is_cut_short()) {
            cut_at_ = csv_.line();
        } else if (!resembles_row) {
            pass_other_line();
        } else if (problem) {
            pass_damaged_row(*problem);
        } else {
            read_cells(cells, into);
            if (ends_in_number) ends_in_unit_ = last_cell_has_unit();
            return true;
        }
        return false;
    }

    const char* counted_in_;
    bool ends_in_unit_ = false;  // the last row did
};

}  // namespace

bool is_smi_csv_key(std::string_view name) { return is_reading(find_smi_field(name)); }

std::unique_ptr<log_lines> open_smi_csv(csv_reader csv, const std::vector<std::string>& header,
                                        std::string_view head) {
    std::size_t titles_end = 0;
    for (std::uint64_t line = 1; line < csv.line(); ++line)
        titles_end = head.find('\n', titles_end) + 1;
    return std::make_unique<smi_csv_lines>(std::move(csv), header, "the header",
                                           head.substr(0, titles_end));
}

std::unique_ptr<log_lines> open_headless_smi_csv(csv_reader csv,
                                                 const std::vector<std::string>& columns) {
    csv.set_separator(separator_for(csv.head()));
    return std::make_unique<smi_csv_lines>(std::move(csv), columns, "--columns");
}

}  // namespace gpumon
