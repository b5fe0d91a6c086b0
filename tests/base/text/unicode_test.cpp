#include "base/text/unicode.hpp"

#include <gtest/gtest.h>

#include "base/text/strings.hpp"

namespace gpumon {
namespace {

TEST(display_width, is_one_column_for_each_narrow_character) {
    EXPECT_EQ(display_width(""), 0U);
    EXPECT_EQ(display_width("epoch"), 5U);
    EXPECT_EQ(display_width("±é×▁█"), 5U);
    EXPECT_EQ(display_width("ｶﾅ"), 2U);
}

TEST(display_width, is_two_columns_for_east_asian_characters_and_emoji) {
    for (const char* wide : {"読", "み", "한", "Ａ", "𠮷", "🔥", "🤗", "🚀", "✅", "🟢", "🪄"})
        EXPECT_EQ(display_width(wide), 2U) << wide;
}

TEST(display_width, is_nothing_for_combining_marks_and_joiners) {
    EXPECT_EQ(display_width("e\u0301"), 1U);
    EXPECT_EQ(display_width("か\u3099"), 2U);
    EXPECT_EQ(display_width("a\u200db"), 2U);
}

TEST(display_width, is_one_column_for_each_byte_that_is_not_utf8) {
    EXPECT_EQ(display_width("\xff\xe8\xaa"), 3U);
}

TEST(prefix_of_width, never_splits_a_character_or_drops_its_marks) {
    EXPECT_EQ(prefix_of_width("読み込み", 5), "読み");
    EXPECT_EQ(prefix_of_width("読み込み", 1), "");
    EXPECT_EQ(prefix_of_width("読み込み", 8), "読み込み");
    EXPECT_EQ(prefix_of_width("e\u0301a", 1), "e\u0301");
}

TEST(suffix_of_width, never_splits_a_character_or_starts_with_a_mark) {
    EXPECT_EQ(suffix_of_width("読み込み", 5), "込み");
    EXPECT_EQ(suffix_of_width("読み込み", 1), "");
    EXPECT_EQ(suffix_of_width("読み込み", 8), "読み込み");
    EXPECT_EQ(suffix_of_width("e\u0301a", 1), "a");
}

TEST(first_character, is_one_byte_where_the_text_is_not_utf8) {
    // A stray trail byte, an overlong form, a surrogate, a value past Unicode, and a cut character.
    for (const char* bad : {"\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe8\xaa"}) {
        EXPECT_EQ(first_character(bad).code_point, std::nullopt);
        EXPECT_EQ(first_character(bad).bytes.size(), 1U);
    }
}

TEST(without_split_character, drops_only_an_unfinished_last_character) {
    const std::string_view text = "a🔥";
    EXPECT_EQ(without_split_character(text), text);
    for (std::size_t length = 1; length < text.size(); ++length)
        EXPECT_EQ(without_split_character(text.substr(0, length)), "a") << length;
    EXPECT_EQ(without_split_character(""), "");
    EXPECT_EQ(without_split_character("\x80\x80"), "\x80\x80");
}

TEST(wrap, measures_words_in_columns) {
    EXPECT_EQ(wrap("éé éé éé", 7, "  "), "  éé éé\n  éé\n");
    EXPECT_EQ(wrap("模型 模型 模型", 9, ""), "模型 模型\n模型\n");
}

TEST(wrap, breaks_japanese_that_has_no_spaces) {
    EXPECT_EQ(wrap("1: データをGPUに読み込む", 11, " "), " 1: データ\n をGPUに読\n み込む\n");
    EXPECT_EQ(wrap("かか\u3099か", 4, ""), "かか\u3099\nか\n");
}

TEST(wrap, keeps_a_long_path_whole) {
    EXPECT_EQ(wrap("see /a/long/path now", 8, ""), "see\n/a/long/path\nnow\n");
}

}  // namespace
}  // namespace gpumon
