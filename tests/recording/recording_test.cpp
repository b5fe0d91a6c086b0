#include <gtest/gtest.h>

#include "commands/record/live_run.hpp"
#include "commands/report/read_recording.hpp"
#include "recording/output_name.hpp"
#include "scratch_folder.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

run_facts facts_with(int gpus) {
    run_facts run;
    run.interval = 100ms;
    run.host_metrics = {metric::vsize, metric::cpu, metric::rss};
    for (int index = 0; index < gpus; ++index) {
        run.gpus.push_back({.index = index * 2});
        run.gpus.back().set_columns(metric_set::up_to(tier::all));
    }
    return run;
}

TEST(recording, reads_wherever_its_files_are_cut_short) {
    const scratch_folder folder;
    {
        destination place(folder.path("gpu.csv"));
        live_run live(facts_with(1), &place, 1U << 30U, {});
        readings gpu;
        gpu.set(metric::power, 123.456);
        batch made;
        made.all<row>() = {{0ms, 0, {}, {gpu}}, {100ms, 0, {}, {gpu}}};
        made.all<power_sample>() = {{0ms, 0, 123.456}, {20ms, 0, 123.456}};
        made.add(event{0ms, "note", "text"});
        live.add(made);
        live.ends({.elapsed = 120ms});
        live.finish();
    }
    for (const char* name : {"gpu.csv.d/run.jsonl", "gpu.csv.d/devices.jsonl",
                             "gpu.csv.d/events.jsonl", "gpu.csv.d/power.csv", "gpu.csv"}) {
        const std::string whole = *read_file(folder.path(name));
        const std::size_t keep = name == std::string("gpu.csv") ? whole.find('\n') : 0;
        for (std::size_t size = keep; size <= whole.size(); ++size) {
            folder.write(name, whole.substr(0, size));
            const summary read = summarise_recording(folder.path("gpu.csv"));
            EXPECT_NEAR(read.energy_j.value_or(0), 123.456 * to_seconds(read.elapsed), 1e-6);
        }
    }
}

TEST(destination, clears_earlier_core_dumps_but_not_one_that_the_job_has_written_since) {
    const scratch_folder folder;
    for (const char* name : {"gpu.csv.d/gpu-core.7", "gpu.csv.d/gpu-core.8"}) {
        std::filesystem::last_write_time(folder.write(name, "old"),
                                         std::filesystem::file_time_type::clock::now() - 1h);
    }
    destination place(folder.path("gpu.csv"));
    const std::string rewritten = folder.write("gpu.csv.d/gpu-core.7", "new");
    place.clear("header\n");
    EXPECT_EQ(read_file(rewritten), "new");
    EXPECT_FALSE(std::filesystem::exists(folder.path("gpu.csv.d/gpu-core.8")));
}

TEST(space_budget, drops_detail_then_thins_and_never_runs_over) {
    const space_budget budget(1'000'000, 0);
    EXPECT_TRUE(budget.at(700'000).detail);
    EXPECT_FALSE(budget.at(800'000).detail);
    EXPECT_EQ(budget.at(800'000).row_stride, 1U);
    std::uint64_t written = 0;
    std::uint64_t last_row = 0;
    for (std::uint64_t row = 0; row < 1'000'000; ++row) {
        const std::uint64_t stride = budget.at(written).row_stride;
        if (stride == 0 || row % stride != 0) continue;
        written += 200;
        last_row = row;
    }
    EXPECT_LE(written, 1'000'000U);
    EXPECT_GT(last_row, 500'000U);  // unthinned, it would have been full at row 5,000
}

TEST(space_budget, leaves_room_on_a_nearly_full_disk_and_resumes_when_it_clears) {
    space_budget budget(1ULL << 31U, 0);
    budget.disk_has({50'000'000, 1ULL << 40U}, 0);
    EXPECT_FALSE(budget.at(0).detail);
    EXPECT_TRUE(budget.at(0).because_of_disk);
    EXPECT_GT(budget.at(30'000'000).row_stride, 1U);
    budget.disk_has({1ULL << 39U, 1ULL << 40U}, 30'000'000);
    EXPECT_TRUE(budget.at(30'000'000).detail);
}

TEST(output_pattern, takes_the_innermost_launchers_rank) {
    environment variables{{{"SLURM_PROCID", "1"}, {"RANK", "9"}}};
    EXPECT_EQ(expand_output_pattern("%r", variables, "", 0), "1");
    variables.variables["TORCHELASTIC_RUN_ID"] = "x";
    EXPECT_EQ(expand_output_pattern("%r", variables, "", 0), "9");
}

}  // namespace
}  // namespace gpumon
