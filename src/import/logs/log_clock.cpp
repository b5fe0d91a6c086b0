#include "import/logs/log_clock.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_time_text = 64;
constexpr std::array<std::string_view, 12> month_names = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

bool is_letter(char byte) { return (byte | ' ') >= 'a' && (byte | ' ') <= 'z'; }

std::string_view take_while(std::string_view& text, bool (*belongs)(char)) {
    const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
    text.remove_prefix(taken.size());
    return taken;
}

bool take_one_of(std::string_view& text, std::string_view characters) {
    const bool is_there = !text.empty() && characters.find(text[0]) != std::string_view::npos;
    if (is_there) text.remove_prefix(1);
    return is_there;
}

// -1 unless there are from one to eight digits.
int value_of(std::string_view digits) {
    return digits.size() <= 8 ? parse_number<int>(digits).value_or(-1) : -1;
}

// Takes ".282" or ",282", if it is there.
micros take_fraction(std::string_view& text) {
    if (text.size() < 2 || !is_digit(text[1]) || !take_one_of(text, ".,")) return {};
    const std::string_view digits = take_while(text, is_digit).substr(0, 6);
    micros fraction{value_of(digits)};
    for (std::size_t i = digits.size(); i < 6; ++i) fraction *= 10;
    return fraction;
}

// Since 2001, the number of digits tells seconds from milli-, micro- and nanoseconds.
std::optional<micros> unix_time_in(std::string_view text) {
    const std::string_view digits = take_while(text, is_digit);
    const micros fraction = take_fraction(text);
    const auto count = parse_number<std::int64_t>(digits);
    if (!text.empty() || !count) return std::nullopt;
    switch (digits.size()) {
        case 10: return std::chrono::seconds{*count} + fraction;
        case 13: return std::chrono::milliseconds{*count} + fraction / 1000;
        case 16: return micros{*count};
        case 19: return floor_micros(nanos{*count});
        default: return std::nullopt;
    }
}

// Respells "20250506_100000" and "2025-05-06-10-00-00", as made for file names. Otherwise empty.
std::string with_colons(std::string_view text) {
    std::string digits;
    while (digits.size() < 14 && !text.empty()) {
        if (!digits.empty()) take_one_of(text, "-_/. T");
        const std::string_view more = take_while(text, is_digit);
        if (more.empty()) return {};
        digits += more;
    }
    if (digits.size() != 14) return {};
    return formatted("{} {}:{}:{}{}", digits.substr(0, 8), digits.substr(8, 2),
                     digits.substr(10, 2), digits.substr(12), text);
}

// A time as it is spelt, piece by piece.
class spelt_time {
public:
    bool read(std::string_view text) {
        const std::size_t colon = text.find(':');
        if (colon == 0 || colon == std::string_view::npos) return false;
        const std::size_t hour_at = colon - (colon >= 2 && is_digit(text[colon - 2]) ? 2 : 1);
        std::string_view rest = text.substr(hour_at);
        return read_date(text.substr(0, hour_at)) && take_time_of_day(rest) && read_ending(rest);
    }

    bool has_date() const { return count_ > 0 || month_ > 0; }
    micros time_of_day() const { return std::chrono::hours{hour_} + within_hour_; }
    micros zone_offset() const { return zone_offset_; }

    log_clock::possible_days days() const {
        const auto [a, b, c] = numbers_;
        if (month_ > 0) {
            if (count_ == 1) return {day_of(2000, month_, a)};  // a leap year, so any day is in it
            if (count_ != 2) return {};
            return {a > 31 ? day_of(a, month_, b) : day_of(b, month_, a)};
        }
        if (count_ == 1)
            return {a > 19'700'000 ? day_of(a / 10'000, a / 100 % 100, a % 100) : std::nullopt};
        if (count_ != 3) return {};
        return {day_of(a, b, c), day_of(c, b, a), day_of(c, a, b)};
    }

private:
    static std::optional<std::chrono::days> day_of(int year, int month, int day) {
        if (year < 100) year += 2000;
        if (year < 1970 || year > 2200 || month > 12 || day > 31) return std::nullopt;
        const auto date = std::chrono::year(year) / month / day;
        if (!date.ok()) return std::nullopt;
        return std::chrono::sys_days(date).time_since_epoch();
    }

    bool add_number(std::string_view digits) {
        if (count_ == numbers_.size() || value_of(digits) < 0) return false;
        numbers_.at(count_++) = value_of(digits);
        return true;
    }

    bool add_word(const std::string& word) {
        const auto is_meant = [&](auto name) { return word.size() >= 3 && name.starts_with(word); };
        const auto* month = std::ranges::find_if(month_names, is_meant);
        if (month == month_names.end())
            return word == "t" || std::ranges::any_of(weekday_names, is_meant);
        month_ = static_cast<int>(month - month_names.begin()) + 1;
        return true;
    }

    bool read_date(std::string_view text) {
        while (!text.empty()) {
            if (is_digit(text[0])) {
                if (!add_number(take_while(text, is_digit))) return false;
            } else if (is_letter(text[0])) {
                if (!add_word(lower_case(take_while(text, is_letter)))) return false;
            } else if (static_cast<unsigned char>(text[0]) >= 0x80) {
                text.remove_prefix(1);  // as in 2025年5月6日
            } else if (!take_one_of(text, " /-._,@")) {
                return false;
            }
        }
        return true;
    }

    bool take_time_of_day(std::string_view& text) {
        hour_ = value_of(take_while(text, is_digit));
        if (hour_ < 0 || hour_ > 23 || !take_one_of(text, ":")) return false;
        const int minute = value_of(take_while(text, is_digit));
        within_hour_ = std::chrono::minutes{minute};
        if (minute < 0 || minute > 59) return false;
        if (!take_one_of(text, ":")) return true;
        const int second = value_of(take_while(text, is_digit));
        within_hour_ += std::chrono::seconds{second} + take_fraction(text);
        return second >= 0 && second <= 60;
    }

    // "+02", "+0200" or "+02:00"
    bool take_zone_offset(std::string_view& text) {
        const int sign = text[0] == '-' ? -1 : 1;
        text.remove_prefix(1);
        std::string digits(take_while(text, is_digit));
        if (take_one_of(text, ":")) digits += take_while(text, is_digit);
        if (digits.size() == 2) digits += "00";
        if (digits.size() != 4) return false;
        zone_offset_ = sign * (value_of(digits) / 100 * 1h + value_of(digits) % 100 * 1min);
        return true;
    }

    // What may follow the time of day: AM or PM, a zone, and the year.
    bool read_ending(std::string_view text) {
        bool has_zone_name = false;
        while (!(text = trim(text)).empty()) {
            if (text[0] == '+' || text[0] == '-') {
                if (!take_zone_offset(text)) return false;
            } else if (is_digit(text[0])) {
                const std::string_view year = take_while(text, is_digit);
                if (year.size() != 4 || !add_number(year)) return false;
            } else if (const std::string word = lower_case(take_while(text, is_letter));
                       word == "am" || word == "pm") {
                hour_ = hour_ % 12 + (word == "pm" ? 12 : 0);
            } else if (word.empty() || word.size() > 5 || std::exchange(has_zone_name, true)) {
                return false;
            }
        }
        return true;
    }

    std::array<int, 3> numbers_{};  // of the date
    std::size_t count_ = 0;
    int month_ = 0;  // where it is spelt out
    int hour_ = 0;
    micros within_hour_{};
    micros zone_offset_{};
};

}  // namespace

void log_clock::move_to(const possible_days& date) {
    const auto is_likelier = [](std::chrono::days a, std::chrono::days b) {
        return std::pair(a.count() < 0, std::abs(a.count())) <
               std::pair(b.count() < 0, std::abs(b.count()));
    };
    std::optional<std::chrono::days> step;
    for (std::size_t i = 0; i < date.size(); ++i) {
        if (!date.at(i) || !last_date_.at(i)) continue;
        const std::chrono::days moved = *date.at(i) - *last_date_.at(i);
        if (!step || is_likelier(moved, *step)) step = moved;
    }
    day_ = step ? day_ + *step : *std::ranges::max(date);
    last_date_ = date;
}

std::optional<micros> log_clock::read(std::string_view text) {
    text = trim(text);
    if (text.size() > longest_time_text) return std::nullopt;
    std::string respelt;
    if (text.find(':') == std::string_view::npos) {
        if (const auto time = unix_time_in(text)) return time;
        text = respelt = with_colons(text);
    }
    spelt_time time;
    if (!time.read(text)) return std::nullopt;
    if (time.has_date()) {
        const possible_days date = time.days();
        if (date == possible_days{}) return std::nullopt;
        move_to(date);
    } else if (time.time_of_day() < last_time_of_day_ - 12h) {
        ++day_;
    }
    constexpr std::chrono::days farthest = std::chrono::days{365} * 1000;
    day_ = std::clamp(day_, -farthest, farthest);
    last_time_of_day_ = time.time_of_day();
    return day_ + time.time_of_day() - time.zone_offset();
}

}  // namespace gpumon
