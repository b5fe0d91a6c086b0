#include "recording/record_file.hpp"

#include <gmock/gmock.h>

#include "scratch_folder.hpp"

namespace gpumon {
namespace {

using testing::HasSubstr;

template <typename Record>
struct file_contents {
    std::vector<Record> records;
    std::vector<event> remarks;
    std::vector<std::string> warnings;

    explicit file_contents(const std::string& text, std::optional<nanos> run_end = {}) {
        const scratch_folder folder;
        omissions omitted;
        record_file<Record> file(folder.write("file", text), {0, 4}, run_end, omitted);
        file.send_until(max_record_time, record_sink::of(*this));
        remarks = omitted.remarks;
        warnings = omitted.warnings;
    }
    void add(const Record& record) { records.push_back(record); }
};

TEST(record_file, a_64_bit_id_keeps_every_digit_in_csv) {
    std::string text = header_line<gpu_op_event>();
    append_line(text, gpu_op_event{.amount = (1ULL << 53U) + 1, .correlation = UINT64_MAX}, {});
    const gpu_op_event read = file_contents<gpu_op_event>(text).records.at(0);
    EXPECT_EQ(read.amount, (1ULL << 53U) + 1);
    EXPECT_EQ(read.correlation, UINT64_MAX);
}

TEST(record_file, a_64_bit_id_keeps_every_digit_in_json) {
    EXPECT_EQ(json_line(UINT64_MAX), "18446744073709551615\n");
    EXPECT_EQ(from_json_text<std::uint64_t>("18446744073709551615"), UINT64_MAX);
    EXPECT_THROW(from_json_text<std::int64_t>("18446744073709551615"), std::runtime_error);
}

TEST(record_file, the_columns_of_format_1_keep_their_names_and_order) {
    EXPECT_EQ(header_line<power_sample>(), "elapsed_time,gpu,power_w\n");
    EXPECT_EQ(header_line<energy_reading>(), "elapsed_time,gpu,counter_j\n");
    EXPECT_EQ(header_line<region_edge>(), "elapsed_ns,edge,pass,pid,thread,name\n");
    EXPECT_THAT(header_line<gpu_op_event>(),
                testing::StartsWith("begin_ns,duration_ns,operation,gpu,pid,stream,amount,grid_x,"
                                    "grid_y,grid_z,block_x,block_y,block_z,"));
    EXPECT_EQ(header_line<counter_sample>(),
              "elapsed_time,gpu,duration_ns,sm_active,dram_read_bytes,dram_write_bytes,"
              "pcie_rx_bytes,pcie_tx_bytes\n");
}

TEST(record_file, a_later_releases_columns_are_passed_over) {
    const file_contents<power_sample> read("elapsed_time,gpu,power_w,more\n20,4,1.5,x\n");
    EXPECT_EQ(read.records.at(0).slot, 1U);
    EXPECT_EQ(read.records.at(0).watts, 1.5);
}

TEST(record_file, whole_numbers_that_pandas_has_saved_as_reals_are_read) {
    const file_contents<power_sample> read("elapsed_time,gpu,power_w\n2e4,4.0,1.5\n");
    EXPECT_EQ(read.records.at(0).t, micros{20'000});
}

TEST(record_file, a_damaged_line_costs_only_itself) {
    for (const std::string& line :
         {std::string("30,0,1e9"), std::string("30,0"), std::string("5,0,1"),
          std::string("30,0,1,1"), std::string("x,0,1"), std::string(64, '\0')}) {
        const file_contents<power_sample> read("elapsed_time,gpu,power_w\n20,0,1\n" + line +
                                               "\n40,0,1\n");
        EXPECT_EQ(read.records.size(), 2U) << line;
        ASSERT_EQ(read.remarks.size(), 1U) << line;
        EXPECT_THAT(read.remarks[0].text, HasSubstr("line 3"));
    }
}

std::string power_text(const std::vector<long>& times) {
    std::string text = header_line<power_sample>();
    for (const long t : times) append_line(text, power_sample{micros{t}, 0, 1}, {0});
    return text;
}

std::vector<long> kept_times(const std::vector<long>& times, std::optional<nanos> run_end = {}) {
    const file_contents<power_sample> read(power_text(times), run_end);
    std::vector<long> kept;
    for (const power_sample& sample : read.records) kept.push_back(sample.t.count());
    return kept;
}

TEST(record_file, the_times_that_do_not_fit_are_the_ones_dropped) {
    const std::vector<long> sound = {1, 2, 3, 4, 5};
    EXPECT_EQ(kept_times({90, 1, 2, 3, 4, 5}), sound);
    EXPECT_EQ(kept_times({1, 2, 90, 3, 4, 5}), sound);
    EXPECT_EQ(kept_times({1, 2, 90, 91, 3, 4, 5}), sound);
    EXPECT_EQ(kept_times({1, 2, 91, 90, 3, 4, 5}), sound);
    EXPECT_EQ(kept_times({1, 2, 90, 0, 3, 4, 5}), sound);
    EXPECT_EQ(kept_times({1, 2, 3, 0, 0, 4, 5}), sound);
    EXPECT_EQ(kept_times({1, 2, 3, 4, 5, 0}), sound);
}

TEST(record_file, the_runs_end_shows_a_late_time_among_the_last_lines) {
    EXPECT_EQ(kept_times({1, 90, 2}, micros{5}), (std::vector<long>{1, 2}));
    EXPECT_EQ(kept_times({1, 6, 900'000'000}, micros{5}), (std::vector<long>{1, 6}));
}

TEST(record_file, a_late_time_is_dropped_wherever_a_block_ends) {
    // Every third line is late, and the three shifts put each of them at the end of a block.
    for (const long shift : {0, 1, 2}) {
        std::vector<long> times;
        for (long i = 0; i < 90'000 + shift; ++i)
            times.push_back(i % 3 == shift ? 9'000'000 : 1'000'000 + i);
        const std::vector<long> kept = kept_times(times);
        std::erase(times, 9'000'000);
        EXPECT_TRUE(kept == times) << shift;
    }
}

TEST(record_file, the_warning_counts_every_skipped_line) {
    std::string text = power_text({1});
    for (int i = 0; i < 547; ++i) text += "x,0,1\n";
    EXPECT_THAT(file_contents<power_sample>(text).warnings,
                testing::ElementsAre(HasSubstr("547 lines in all are skipped, first line 3")));
}

TEST(record_file, an_unfinished_line_is_damage_only_once_the_run_has_ended) {
    const std::string text = power_text({1}) + "2,0";
    EXPECT_EQ(file_contents<power_sample>(text).warnings.size(), 0U);
    EXPECT_EQ(file_contents<power_sample>(text, micros{5}).warnings.size(), 1U);
}

TEST(record_file, a_file_of_many_blocks_is_read_whole_and_in_order) {
    constexpr long count = 140'000;
    std::string power = header_line<power_sample>();
    std::string trace = header_line<gpu_op_event>();
    for (long i = 0; i < count; ++i) {
        append_line(power, power_sample{micros{i}, 0, 1}, {0});
        append_line(trace, gpu_op_event{nanos{i ^ 1}, nanos{1}}, {});
    }
    EXPECT_EQ(std::ssize(file_contents<power_sample>(power).records), count);
    const auto ops = file_contents<gpu_op_event>(trace).records;
    EXPECT_EQ(std::ssize(ops), count);
    EXPECT_TRUE(std::ranges::is_sorted(ops, {}, &gpu_op_event::begin));
}

}  // namespace
}  // namespace gpumon
