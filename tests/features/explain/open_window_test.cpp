// What a window keeps of its processes' records, and of the job's regions.
#include "features/explain/collector/open_window.hpp"

#include <gtest/gtest.h>

#include "features/explain/collector/annotation_budget.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// A window from 1 s to 2 s.
class open_window_test : public testing::Test {
protected:
    void report(int pid, trace::window_state state, nanos begin = 1010ms) {
        window_.set_report(pid, {state, 1s, begin, 2s, 2100ms});
    }

    // A launch at `t`, whose op is reported unless its `gpu` is absent.
    void launch(int pid, nanos t, std::optional<int> gpu, nanos duration = 1ms) {
        window_.add({.begin = t, .end = t + 5us, .pid = pid, .correlation = ++calls_}, 4);
        if (!gpu) return;
        batch ops;
        ops.add(gpu_op_event{.begin = t + 10us,
                             .duration = duration,
                             .gpu = *gpu,
                             .pid = pid,
                             .correlation = calls_,
                             .launched = t});
        window_.add(ops);
    }

    std::vector<observed_window> close() { return std::move(window_).close({{1, {{4, 77}}}}); }

    open_window window_{{1s, 2s}};
    std::uint64_t calls_ = 0;
};

TEST_F(open_window_test, each_gpu_gets_its_own_processes_bounds_calls_and_frames) {
    report(1, trace::window_state::delivered);
    report(2, trace::window_state::delivered, 1200ms);
    launch(1, 1300ms, 0);
    launch(2, 1400ms, 3);
    launch(1, 2050ms, 0);  // while the tracer waited for the traced work
    const auto windows = close();
    ASSERT_EQ(windows.size(), 2U);
    EXPECT_EQ(windows[0].begin, 1010ms);
    EXPECT_EQ(windows[1].begin, 1200ms);
    EXPECT_EQ(windows[0].ops.size(), 1U);
    ASSERT_EQ(windows[0].calls.size(), 1U);
    EXPECT_EQ(windows[0].calls[0].frame, 77);
    EXPECT_EQ(windows[1].calls.at(0).frame, no_frame);
}

TEST_F(open_window_test, it_ends_before_the_first_launch_whose_work_is_unknown) {
    report(1, trace::window_state::open);
    report(2, trace::window_state::delivered);
    launch(1, 1100ms, 0);
    launch(1, 1200ms, std::nullopt);
    launch(1, 1300ms, 0);
    launch(2, 1100ms, 1);
    launch(2, 1500ms, 1, gpu_op_event::untimed);
    const auto windows = close();
    EXPECT_EQ(windows.at(0).end, 1200ms - 1ns);
    EXPECT_EQ(windows.at(0).ops.size(), 1U);
    EXPECT_EQ(windows.at(1).end, 1500ms - 1ns);
}

TEST_F(open_window_test, a_few_launches_may_run_nothing_but_not_most) {
    for (const int pid : {1, 2}) {
        report(pid, trace::window_state::delivered);
        launch(pid, 1100ms, pid);
        launch(pid, 1200ms, std::nullopt);
    }
    launch(1, 1300ms, 1);
    launch(2, 1300ms, std::nullopt);
    const auto windows = close();
    EXPECT_EQ(windows.at(0).end, 2s);
    EXPECT_EQ(windows.at(1).end, 1200ms - 1ns);
}

TEST_F(open_window_test, a_process_that_exits_does_not_end_the_window_of_its_neighbour) {
    report(1, trace::window_state::open);
    report(2, trace::window_state::delivered);
    launch(1, 1100ms, 0);
    launch(2, 1100ms, 0);
    EXPECT_FALSE(window_.has_all_ops());
    window_.process_ended(1);
    EXPECT_TRUE(window_.has_all_ops());
    EXPECT_EQ(close().at(0).end, 2s);
}

TEST_F(open_window_test, it_ends_before_the_last_launch_that_came_before_records_were_dropped) {
    launch(1, 1100ms, 0);
    launch(1, 1200ms, 0);
    window_.records_dropped(1);
    launch(1, 1900ms, 0);
    report(1, trace::window_state::delivered);
    EXPECT_EQ(close().at(0).end, 1200ms - 1ns);
}

TEST_F(open_window_test, only_whole_passes_are_kept) {
    report(1, trace::window_state::delivered);
    launch(1, 1100ms, 0);
    batch edges;
    edges.all<region_edge>() = {{900ms, edge_kind::begin, 0, 1, 1, "earlier"},
                                {1050ms, edge_kind::begin, 1, 1, 1, "whole"},
                                {1200ms, edge_kind::end, 1},
                                {1300ms, edge_kind::end, 0},
                                {1900ms, edge_kind::begin, 2, 1, 1, "later"},
                                {2100ms, edge_kind::end, 2}};
    window_.add(edges);
    const auto passes = close().at(0).passes;
    ASSERT_EQ(passes.size(), 1U);
    EXPECT_EQ(passes[0].name, "whole");
    EXPECT_EQ(passes[0].end, 1200ms);
}

TEST(annotation_budget, ever_new_names_stay_within_the_limit_and_their_edges_pair_up) {
    annotation_budget budget;
    double bytes = 0;
    for (std::uint64_t pass = 0; pass < 40'000; ++pass) {
        const nanos t = 1min * pass;
        batch edges;
        const std::string name = std::to_string(pass) + std::string(2000, 'x');
        edges.all<region_edge>() = {{t, edge_kind::begin, pass, 1, 1, name, true},
                                    {t, edge_kind::end, pass}};
        budget.apply(edges);
        ASSERT_NE(edges.all<region_edge>().size(), 1U);
        if (!edges.all<region_edge>().empty()) bytes += static_cast<double>(name.size());
    }
    EXPECT_LT(bytes, annotation_budget::max_bytes);
    EXPECT_GT(bytes, annotation_budget::max_bytes / 2);
}

}  // namespace
}  // namespace gpumon
