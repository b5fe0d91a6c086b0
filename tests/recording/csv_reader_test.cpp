#include "recording/csv_reader.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/text/escape.hpp"
#include "base/text/strings.hpp"
#include "commands/report/read_recording.hpp"
#include "recording/number_cell.hpp"
#include "recording/table_format.hpp"
#include "scratch_folder.hpp"

namespace gpumon {
namespace {

TEST(csv_reader, reads_quotes_newlines_and_crlf) {
    const scratch_folder folder;
    csv_reader csv(folder.write("a.csv", "a 5\" b,\"b,\"\"c\"\"\nd\",\"\"\r\n\r\nlast"));
    ASSERT_TRUE(csv.next());
    EXPECT_EQ(csv.cells(), (std::vector<std::string_view>{"a 5\" b", "b,\"c\"\nd", ""}));
    ASSERT_TRUE(csv.next());
    EXPECT_TRUE(csv.is_unfinished());
    EXPECT_EQ(csv.line(), 4U);
    EXPECT_FALSE(csv.next());
}

TEST(csv_reader, refuses_an_endless_line) {
    csv_reader csv("/dev/zero");
    EXPECT_THROW(csv.next(), std::runtime_error);
}

TEST(plain_number, is_what_from_chars_reads) {
    EXPECT_TRUE(rc::check([] {
        const auto text = *rc::gen::resize(
            18, rc::gen::container<std::string>(rc::gen::elementOf(std::string("0123456789."))));
        const char* in = text.c_str();
        double value = 0;
        if (read_plain_number(in, value) < 0) return;
        RC_ASSERT(parse_number<double>({text.c_str(), in}) == value);
    }));
}

TEST(table, any_message_that_is_written_reads_back) {
    EXPECT_TRUE(rc::check([] {
        const auto awkward =
            rc::gen::container<std::string>(rc::gen::elementOf(std::string("a\",;\r\n\t' =-\xff")));
        const auto texts =
            *rc::gen::resize(12, rc::gen::container<std::vector<std::string>>(
                                     rc::gen::oneOf(awkward, rc::gen::arbitrary<std::string>())));
        const table_format format({});
        std::string table = format.header();
        for (const auto& text : texts) format.append_message(table, 1, micros{5}, text);
        const scratch_folder folder;
        const summary read = summarise_recording(folder.write("gpu.csv", table));
        RC_ASSERT(read.messages.size() == texts.size());
        for (std::size_t i = 0; i < texts.size(); ++i)
            RC_ASSERT(read.messages[i].text == as_utf8(texts[i]));
    }));
}

}  // namespace
}  // namespace gpumon
