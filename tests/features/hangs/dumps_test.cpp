#include <gmock/gmock.h>

#include "features/hangs/dump_requests.hpp"
#include "features/hangs/dump_schedule.hpp"
#include "features/hangs/hang_watch.hpp"
#include "features/hangs/kept_threads.hpp"
#include "features/hangs/thread_groups.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

thread_dump python_thread_at(int id, int line, micros t = 1s) {
    return {t, 7, id, "python", "waiting", {{"train.py", line, "work"}}, true};
}

void answer(dump_requests& requests, const thread_dump& thread) {
    batch gathered;
    gathered.add(thread);
    requests.take_answer(gathered);
    EXPECT_EQ(gathered.size(), 0U);
}

TEST(dump_requests, nothing_is_read_after_the_timeout) {
    dump_requests requests(60s);
    EXPECT_FALSE(requests.next(58s, false));
    EXPECT_EQ(requests.next(58400ms, true).value().read_by, 60s);
}

TEST(dump_requests, the_timeouts_dump_counts_only_if_the_job_times_out) {
    for (const bool has_timed_out : {false, true}) {
        dump_requests requests(60s);
        const micros t = requests.next(requests.next_wakeup().value(), false).value().t;
        answer(requests, python_thread_at(7, 1, t));
        answer(requests, python_thread_at(7, 1, t));
        EXPECT_FALSE(requests.take_finished(59900ms));
        EXPECT_EQ(requests.take_last(has_timed_out).has_value(), has_timed_out);
    }
}

TEST(dump_requests, the_draft_stands_in_for_a_late_answer_which_is_then_dropped) {
    dump_requests requests(std::nullopt);
    requests.next(1s, true);
    answer(requests, python_thread_at(7, 1));
    EXPECT_FALSE(requests.take_finished(2s));
    EXPECT_EQ(requests.take_finished(9s).value().threads.size(), 1U);
    requests.next(10s, true);
    answer(requests, python_thread_at(7, 1));
    EXPECT_TRUE(requests.take_finished(19s).value().threads.empty());
}

TEST(stall_dump_schedule, a_hang_is_dumped_after_any_number_of_pauses) {
    stall_dump_schedule schedule;
    std::vector<int> dumped;
    for (int pause = 0; pause < 100; ++pause) {
        for (const micros length : {5s, 6s}) {
            if (schedule.is_due(pause * 60s, length)) dumped.push_back(pause);
        }
    }
    EXPECT_THAT(dumped, ElementsAre(0, 1, 2));
    EXPECT_FALSE(schedule.is_due(3h, 11s));
    EXPECT_TRUE(schedule.is_due(3h, 12s));
    EXPECT_FALSE(schedule.is_due(3h, 1h));
}

// What is said at the timeout of a job that uses no CPU, and whose memory at `t` is `rss_at(t)`.
std::string timeout_text(micros timeout, auto rss_at) {
    hang_watch watch(std::nullopt, timeout);
    batch rows;
    for (micros t = 100ms; t < timeout; t += 100ms) {
        row sample{.t = t};
        sample.host.set(metric::cpu, 0);
        sample.host.set(metric::rss, rss_at(t));
        rows.add(sample);
    }
    watch.add(rows, {});
    return watch.timeout_event().text;
}

TEST(hang_watch, the_pages_that_the_timeouts_dump_reads_in_are_no_progress) {
    EXPECT_THAT(timeout_text(3s, [](micros t) { return t > dump_time_before(3s) ? 2e7 : 1e7; }),
                testing::HasSubstr("blocked for 2.80 s"));
}

TEST(hang_watch, memory_that_grows_up_to_the_timeout_is_progress) {
    EXPECT_THAT(timeout_text(60s, [](micros t) { return 5e7 * to_seconds(t); }),
                testing::HasSubstr("may only need more time"));
}

TEST(kept_threads, earlier_dumps_give_way_to_the_last) {
    thread_dump large = python_thread_at(8, 1);
    large.stack[0].function.resize(kept_threads::max_bytes / 3);
    kept_threads kept;
    for (int dump = 1; dump <= 9; ++dump) {
        kept.begin_later_dump();
        large.t = dump * 1s;
        kept.add({large});
    }
    hangs_feature::results results;
    std::move(kept).move_to(results);
    ASSERT_EQ(results.stacks.size(), 2U);
    EXPECT_EQ(results.stacks.back().t, 9s);
    EXPECT_EQ(results.stacks_omitted, 7);
}

TEST(dump_lines, the_outermost_cuda_call_is_named_and_libraries_threads_are_counted) {
    const auto library = [](const char* file, const char* function) {
        return code_place{file, 0, function, code_origin::library};
    };
    thread_dump waiting = python_thread_at(7, 48);
    waiting.native_stack = {library("libcuda.so.1", "cuStreamSynchronize"),
                            library("libcudart.so.12", "cudaStreamSynchronize"),
                            library("libtorch.so", "at::item")};
    const thread_dump pool{1s, 7, 9, "python", "waiting", {library("libgomp.so.1", "")}};
    thread_dump unread{1s, 7, 10, "io", "waiting"};
    unread.problem = "no stack, as it is hidden";
    EXPECT_THAT(
        dump_lines({pool, unread, waiting, pool}, std::nullopt),
        ElementsAre(
            "where the job was at 1.0 s:", "  main thread \"python\" in process 7, waiting:",
            "      in cudaStreamSynchronize (libcudart.so.12)", "      at train.py:48 in work",
            "  thread 10 \"io\" in process 7, waiting:", "      no stack, as it is hidden",
            "  2 threads waiting in libraries: 2 in libgomp.so.1"));
}

TEST(dump_lines, a_watchdog_is_shown_only_while_cuda_holds_it_up) {
    const code_place loop{"libtorch_cuda.so", 0, "c10d::ProcessGroupNCCL::Watchdog::run",
                          code_origin::library};
    const code_place query{"libcudart.so.13", 0, "cudaEventQuery", code_origin::library};
    EXPECT_THAT(
        dump_lines({{1s, 7, 8, "a", "waiting", {loop}}, {1s, 7, 9, "b", "waiting", {query, loop}}},
                   std::nullopt),
        ElementsAre(testing::_, testing::HasSubstr("thread 9"), testing::_,
                    "  1 thread waiting in libraries: 1 in libtorch_cuda.so"));
}

TEST(dump_lines, threads_beyond_the_room_are_counted) {
    std::vector<thread_dump> threads;
    for (int i = 1; i <= 1000; ++i) threads.push_back(python_thread_at(i, i));
    const std::vector<std::string> lines = dump_lines(threads, std::nullopt);
    EXPECT_EQ(lines.size(), 152U);
    EXPECT_EQ(lines.back(), "  925 threads in other places");
}

}  // namespace
}  // namespace gpumon
