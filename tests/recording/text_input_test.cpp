#include "recording/text_input.hpp"

#include <gtest/gtest.h>

#include "scratch_folder.hpp"

namespace gpumon {
namespace {

// The parameter is the byte order of the file.
class utf16_input : public testing::TestWithParam<std::endian> {
protected:
    std::string read_back(const std::u16string& units, const std::string& last_bytes = "") const {
        std::string bytes;
        for (const char16_t unit : u'\ufeff' + units) {
            const auto high = static_cast<char>(unit >> 8U);
            const auto low = static_cast<char>(unit);
            bytes +=
                GetParam() == std::endian::big ? std::string{high, low} : std::string{low, high};
        }
        text_input input(folder_.write("a.csv", bytes + last_bytes));
        std::string text;
        while (input.read_into(text)) continue;
        return text;
    }

private:
    scratch_folder folder_;
};

TEST_P(utf16_input, is_read_as_utf8) { EXPECT_EQ(read_back(u"a,é,読,🔥\n"), "a,é,読,🔥\n"); }

TEST_P(utf16_input, keeps_a_lone_surrogate_and_what_follows_it) {
    EXPECT_EQ(read_back({0xD83D, u','}), "\xed\xa0\xbd,");
    EXPECT_EQ(read_back({0xDD25, u','}), "\xed\xb4\xa5,");
    EXPECT_EQ(read_back({0xD83D, 0xD83D, 0xDD25}), "\xed\xa0\xbd🔥");
}

TEST_P(utf16_input, drops_an_unfinished_last_character) {
    EXPECT_EQ(read_back(u"ab", "c"), "ab");
    EXPECT_EQ(read_back({u'a', 0xD83D}), "a");
}

TEST_P(utf16_input, joins_surrogates_across_blocks) {
    // The byte order mark takes two bytes, so every multiple of four falls within a pair.
    std::u16string units;
    std::string expected;
    for (int i = 0; i < 50'000; ++i) {
        units += u"🔥";
        expected += "🔥";
    }
    EXPECT_TRUE(read_back(units) == expected);
}

TEST_P(utf16_input, keeps_a_lone_surrogate_at_the_end_of_a_block) {
    constexpr std::size_t count = 100'000;
    std::string expected;
    for (std::size_t i = 0; i < count; ++i) expected += "\xed\xa0\xbd";
    EXPECT_TRUE(read_back(std::u16string(count, 0xD83D) + u'\n') == expected + '\n');
}

INSTANTIATE_TEST_SUITE_P(either_order, utf16_input,
                         testing::Values(std::endian::little, std::endian::big));

}  // namespace
}  // namespace gpumon
