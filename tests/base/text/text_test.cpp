#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/text/escape.hpp"
#include "base/text/json.hpp"
#include "base/text/strings.hpp"
#include "pipeline/record_types.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

TEST(units, durations_are_read_as_users_write_them) {
    EXPECT_EQ(parse_duration("90"), 90s);
    EXPECT_EQ(parse_duration("1.5s"), 1500ms);
    EXPECT_EQ(parse_duration("250ms"), 250ms);
    EXPECT_EQ(parse_duration("10m"), 10min);
    EXPECT_EQ(parse_duration("2h"), 2h);
    for (const char* bad : {"", "0", "-1", "1e3", "nan", "inf", "1x", "1.2.3", "1h30m", "99999d"}) {
        EXPECT_THROW(parse_duration(bad), std::runtime_error) << bad;
    }
}

TEST(units, sizes_are_binary_unless_they_say_otherwise) {
    EXPECT_EQ(parse_size("2GiB"), 1U << 31U);
    EXPECT_EQ(parse_size("1.5k"), 1536U);
    EXPECT_EQ(parse_size("3 MB"), 3'000'000U);
    EXPECT_THROW(parse_size("0"), std::runtime_error);
}

TEST(units, quantities_keep_three_digits_across_a_prefix) {
    EXPECT_EQ(si_text(999.4, "J"), "999 J");
    EXPECT_EQ(si_text(999.6, "J"), "1.00 kJ");
    EXPECT_EQ(si_text(0.0421, "s"), "42.1 ms");
    EXPECT_EQ(si_text(0, "B"), "0 B");
    EXPECT_EQ(duration_text(7380), "2 h 03 min");
}

TEST(escape, good_utf8_is_kept_and_bad_is_spelled_out) {
    EXPECT_EQ(as_utf8("größe 温度 🙂\n"), "größe 温度 🙂\n");
    EXPECT_EQ(as_utf8("\xC0\xAF|\xED\xA0\x80|\xE2\x82"), R"(\xc0\xaf|\xed\xa0\x80|\xe2\x82)");
    EXPECT_EQ(for_terminal("a\x1B[2J\n\xC2\x9B"), R"(a\x1b[2J\n\xc2\x9b)");
    EXPECT_EQ(shell_words({"a.out", "", "it's"}), R"(a.out '' 'it'\''s')");
}

TEST(json, any_bytes_and_any_time_survive_the_round_trip) {
    EXPECT_TRUE(rc::check([](const std::string& text, std::int32_t ms, std::uint8_t us) {
        const event sent{micros{ms * 1000LL + us}, "kind", text};
        const auto got = from_json_text<event>(json_line(sent));
        RC_ASSERT(got.text == as_utf8(text));
        RC_ASSERT(got.t.count() == sent.t.count());
    }));
}

TEST(json, damage_is_an_error_not_a_crash) {
    for (const std::string& bad :
         {std::string("{"), std::string(R"({"t_s": "x"})"), std::string(R"({"gpu": 1e99})"),
          std::string(9999, '[') + std::string(9999, ']')}) {
        EXPECT_THROW(from_json_text<event>(bad), std::runtime_error);
    }
}

TEST(numbers, are_written_without_an_exponent_and_read_back_exactly) {
    EXPECT_TRUE(rc::check([](double value) {
        std::string text;
        append_number(text, value);
        RC_ASSERT(text.find('e') == std::string::npos);
        RC_ASSERT(*parse_number<double>(text) == value);
    }));
}

}  // namespace
}  // namespace gpumon
