#include <gmock/gmock.h>

#include "features/compare/assess.hpp"
#include "features/compare/baseline.hpp"
#include "features/compare/exports.hpp"

namespace gpumon {
namespace {

using testing::HasSubstr;
using testing::Not;

// A run of 10 s, nearly all start-up. Its step has 2 ms of GPU work, and waits for one line.
summary stepping_run(double stall_s, const std::string& file = "train.py") {
    summary run;
    run.exit_code = 0;
    run.elapsed = std::chrono::seconds{10};
    const double step_s = 0.002 + stall_s;
    run.steady = steady_state{.step = step_summary{20, step_s, step_s, step_s}};
    run.step_work = work_in_step{.busy_s = 0.002, .idle_s = stall_s};
    run.gpu_by_line = {{.file = file, .line = 7, .per_step_s = 0.002}};
    run.idle_by_line = {{.file = file, .line = 9, .per_step_s = stall_s}};
    return run;
}

summary stepless_run() {
    summary run = stepping_run(0);
    run.steady.reset();
    return run;
}

comparison compared_runs(const std::vector<std::vector<summary>>& cells) {
    matrix span;
    std::vector<cell_runs> runs;
    for (const std::vector<summary>& cell : cells) {
        span.commands.push_back("job" + std::to_string(runs.size() + 1));
        cell_runs& added = runs.emplace_back();
        for (const summary& run : cell) added.rounds.push_back(trial_of(run, ""));
    }
    return assess(span, cells_of(span), runs, false, true);
}

std::vector<summary> stalling_runs(const std::string& file = "train.py") {
    return {stepping_run(0.0099, file), stepping_run(0.01, file), stepping_run(0.0101, file)};
}

TEST(compared_steps, start_up_does_not_hide_a_faster_step) {
    const comparison result = compared_runs({stalling_runs(), std::vector(3, stepping_run(0))});
    EXPECT_EQ(result.headline, "step");
    EXPECT_EQ(result.comparisons.at(0).metric, "step");
    EXPECT_NEAR(result.comparisons.at(0).ratio, 1.0 / 6, 1e-4);
    EXPECT_THAT(comparison_text(result), HasSubstr("6 times as fast"));
}

TEST(compared_steps, a_line_that_is_gone_is_a_change_and_one_that_stays_is_not) {
    const comparison result = compared_runs({stalling_runs(), std::vector(3, stepping_run(0))});
    const std::vector<part_change>& parts = result.explanations.at(0).step_parts;
    ASSERT_EQ(parts.size(), 1U);
    EXPECT_EQ(parts[0].metric, "idle:train.py:9");
    EXPECT_NEAR(parts[0].first, 0.01, 1e-9);
    EXPECT_EQ(parts[0].second, 0);
    EXPECT_TRUE(parts[0].different);
}

TEST(compared_steps, classes_share_a_steps_busy_time_however_much_was_observed) {
    summary run = stepping_run(0);
    run.trace.emplace();
    run.trace->classes = {{.name = "matmul", .total_s = 6}, {.name = "elementwise", .total_s = 3}};
    run.trace->copies = {{.total_s = 50}};  // nearly all of it before the loop
    run.time = {{time_kind::kernels, 0.036}, {time_kind::copies, 0.004}};
    const trial seen = trial_of(run, "");
    EXPECT_DOUBLE_EQ(seen.value("class:matmul").value(), 0.0012);
    EXPECT_DOUBLE_EQ(seen.value("class:copies").value(), 0.0002);
    EXPECT_EQ(seen.value("class:attention"), 0);
}

TEST(compared_steps, lines_that_could_not_be_read_are_not_taken_to_be_gone) {
    summary unread = stepping_run(0.002);
    unread.gpu_by_line.clear();
    unread.idle_by_line.clear();
    const comparison result = compared_runs({stalling_runs(), std::vector(3, unread)});
    EXPECT_TRUE(result.explanations.at(0).step_parts.empty());
}

TEST(compared_steps, a_change_within_the_noise_is_called_so) {
    const comparison result = compared_runs(
        {stalling_runs(), {stepping_run(0.002), stepping_run(0.02), stepping_run(0.012)}});
    EXPECT_FALSE(result.explanations.at(0).step_parts.at(0).different);
    EXPECT_THAT(comparison_text(result), HasSubstr("may be noise"));
}

TEST(compared_steps, a_command_with_no_step_is_compared_by_its_time) {
    const comparison result = compared_runs({std::vector(3, stepless_run()), stalling_runs()});
    EXPECT_EQ(result.headline, "time");
    EXPECT_THAT(result.warnings, testing::ElementsAre(HasSubstr("job1 has no step")));
}

summary run_of_steps(std::int64_t count, double step_s) {
    summary run = stepping_run(step_s - 0.002);
    run.steady->step->count = count;
    return run;
}

TEST(compared_steps, a_micro_batch_is_not_held_against_a_whole_step) {
    const comparison result = compared_runs(
        {std::vector(3, run_of_steps(320, 0.024)), std::vector(3, run_of_steps(20, 0.084))});
    EXPECT_EQ(result.headline, "time");
    EXPECT_THAT(result.warnings, testing::ElementsAre(HasSubstr("may not be the same work")));
}

TEST(compared_steps, jobs_that_run_for_a_fixed_time_are_compared_by_their_step) {
    const comparison result = compared_runs(
        {std::vector(3, run_of_steps(100, 0.08)), std::vector(3, run_of_steps(400, 0.02))});
    EXPECT_EQ(result.headline, "step");
}

TEST(compared_steps, runs_with_no_step_are_counted) {
    std::vector<summary> some = stalling_runs();
    some[1] = stepless_run();
    const comparison result = compared_runs({stalling_runs(), some});
    EXPECT_EQ(result.headline, "step");
    EXPECT_THAT(result.warnings, testing::ElementsAre(HasSubstr("1 of 3 runs showed no step")));
}

TEST(compared_steps, a_slower_step_is_a_regression_though_the_time_is_the_same) {
    comparison now = compared_runs({stalling_runs()});
    hold_to_baseline(now, compared_runs({std::vector(3, stepping_run(0))}), 0.05);
    EXPECT_THAT(now.regressions, testing::ElementsAre(HasSubstr("its step is")));
}

TEST(compared_steps, a_step_is_not_held_to_a_baselines_micro_batch) {
    summary in_micro_batches = stepping_run(0);
    in_micro_batches.steady = steady_state{.step = step_summary{2000, 0.002, 0.002, 0.002}};
    comparison now = compared_runs({stalling_runs()});
    hold_to_baseline(now, compared_runs({std::vector(3, in_micro_batches)}), 0.05);
    EXPECT_THAT(now.regressions, testing::IsEmpty());
    EXPECT_THAT(now.warnings, testing::Contains(HasSubstr("its step is not checked")));
}

TEST(compared_steps, a_files_name_stays_text_in_each_format) {
    const std::string file = "<b>a|b,\x1b.py";
    const comparison result = compared_runs({stalling_runs(file), stalling_runs()});
    EXPECT_THAT(comparison_html(result), HasSubstr("idle at &lt;b&gt;a|b,"));
    EXPECT_THAT(comparison_markdown(result), HasSubstr("a\\|b,"));
    EXPECT_THAT(comparison_text(result), Not(HasSubstr("\x1b")));
    EXPECT_THAT(comparison_csv(result), HasSubstr(",\"idle:<b>a|b,"));
}

}  // namespace
}  // namespace gpumon
