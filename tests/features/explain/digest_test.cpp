// Windows of a simulated host and GPU, for which the truth is known exactly.
#include "features/explain/digest/digest.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gpumon {
namespace {

using namespace std::chrono_literals;

constexpr int main_thread = 7;
constexpr int backward_thread = 8;

// One stream. A frame's number stands for its line.
class simulated_job {
public:
    simulated_job() { window_.traced_from = -20ms; }

    void launch(int op, nanos duration, int frame, int thread = main_thread) {
        run(10us, frame, thread == main_thread ? thread_state::running : thread_state::waiting);
        window_.calls.push_back({host_call::type::launch, host_ - 5us, host_, main_thread, thread,
                                 ++correlation_, thread == main_thread ? frame : no_frame});
        const nanos begin = std::max(gpu_ + 1us, host_ + 2us);
        window_.ops.push_back({.begin = begin,
                               .duration = duration,
                               .op = op,
                               .gpu = 0,
                               .pid = main_thread,
                               .correlation = correlation_,
                               .launched = host_ - 5us,
                               .thread = thread,
                               .launch_number = 2 * correlation_});
        definitions_[op] = {op, gpu_op_type::kernel, "kernel"};
        gpu_ = begin + duration;
    }
    // The backward pass calls a hook in Python, while the main thread waits at `frame`.
    void launch_from_hook(int op, nanos duration, int frame, int hook) {
        launch(op, duration, frame, backward_thread);
        window_.calls.back().frame = hook;
    }
    void replay_graph(nanos duration) {
        launch(0, duration, 1);
        window_.ops.back().launch_number = 0;
    }
    void synchronise(int frame) {
        const nanos begin = host_;
        run(std::max(gpu_ - host_, nanos{}) + 3us, frame);
        window_.calls.push_back(
            {host_call::type::synchronise, begin, host_, main_thread, main_thread, 0, frame});
    }
    void copy_and_wait(int frame) {
        launch(99, 2us, frame);
        definitions_[99] = {99, gpu_op_type::copy, "device_to_host", "pageable"};
        run(gpu_ - host_ + 3us, frame);
        window_.calls.back().kind = host_call::type::copy;
        window_.calls.back().end = host_;
    }
    void run(nanos duration, int frame, thread_state state = thread_state::running) {
        for (host_ += duration; next_sample_ < host_;
             next_sample_ += micros{500 + random_() % 1000})
            window_.samples.push_back({next_sample_, main_thread, main_thread, frame, state});
    }
    void in_region(const char* name, auto body) {
        const nanos begin = host_;
        body();
        window_.passes.push_back({name, main_thread, main_thread, begin, host_});
    }

    window_digest repeat(int steps, auto step) {
        for (int i = 0; i < steps; ++i) step(i);
        window_.end = window_.traced_until = host_;
        return digest_window(window_, definitions_, &keeper_).at(0);
    }
    std::vector<step_timeline> kept_steps() { return keeper_.take(); }

private:
    observed_window window_;
    op_definitions definitions_;
    step_keeper keeper_;
    nanos host_{};
    nanos gpu_{};
    micros next_sample_{};
    std::uint64_t correlation_ = 0;
    std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

double idle_ms_a_step(const window_digest& digest, auto is_counted) {
    double seconds = 0;
    for (const idle_time& each : digest.idle) seconds += is_counted(each) ? each.time_s : 0;
    return 1e3 * seconds / static_cast<double>(digest.steps);
}

double idle_ms_at(const window_digest& digest, int frame) {
    return idle_ms_a_step(digest, [&](const idle_time& each) { return each.frame == frame; });
}

void transformer_step(simulated_job& job, nanos kernel) {
    for (int op = 0; op < 3; ++op) job.launch(op, kernel, 1);
    for (int layer = 0; layer < 12; ++layer) {
        for (int op = 10; op < 16; ++op) job.launch(op, kernel, 2);
    }
    job.launch(20, kernel, 3);
}

TEST(digest, the_step_is_neither_a_layer_nor_the_time_between_two_logs) {
    simulated_job job;
    const window_digest digest = job.repeat(60, [&](int step) {
        transformer_step(job, 100us);
        if (step % 10 == 0) job.launch(30, 5us, 4);
        job.synchronise(5);
    });
    EXPECT_NEAR(digest.step_s.at(3), 76 * 101e-6, 30e-6);
    EXPECT_NEAR(static_cast<double>(digest.launches) / static_cast<double>(digest.steps), 76.1,
                0.05);
}

TEST(digest, a_solver_with_one_kernel_has_steps) {
    simulated_job job;
    const window_digest digest = job.repeat(2000, [&](int) { job.launch(0, 100us, 1); });
    EXPECT_GT(digest.steps, 400);
    EXPECT_EQ(digest.step_s.size(), 400);
    EXPECT_NEAR(digest.step_s[200], 101e-6, 1e-9);
}

TEST(digest, work_that_does_not_repeat_has_no_steps) {
    simulated_job job;
    EXPECT_EQ(job.repeat(500,
                         [&](int i) {
                             job.launch(i, 200us, 1);
                             job.run(200us, 2);
                         })
                  .steps,
              0);
}

TEST(digest, a_step_over_sequences_of_varying_length_is_not_one_of_their_elements) {
    simulated_job job;
    job.run(20ms, 0);  // a window leaves out its first launches
    const window_digest digest = job.repeat(20, [&](int step) {
        for (int element = 0; element < 10 + step * 37 % 50; ++element) {
            for (int op = 0; op < 3; ++op) job.launch(op, 50us, 1);
        }
        for (int op = 10; op < 14; ++op) job.launch(op, 250us, 2);
    });
    EXPECT_EQ(digest.steps, 19);
}

TEST(digest, work_that_some_steps_do_at_random_does_not_mark_the_step) {
    simulated_job job;
    job.run(20ms, 0);            // a window leaves out its first launches
    std::minstd_rand random{3};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    const window_digest digest = job.repeat(60, [&](int) {
        transformer_step(job, 100us);
        if (random() % 3 != 0) return;
        for (int op = 30; op < 34; ++op) job.launch(op, 200us, 4);
    });
    EXPECT_EQ(digest.steps, 59);
}

TEST(digest, kernels_in_random_order_have_no_steps) {
    for (unsigned seed = 1; seed <= 20; ++seed) {
        simulated_job job;
        job.run(20ms, 0);
        std::minstd_rand random{seed};
        const auto launch_any = [&](int) { job.launch(static_cast<int>(random() % 300), 1ms, 1); };
        EXPECT_EQ(job.repeat(250, launch_any).steps, 0) << seed;
    }
}

TEST(digest, each_of_several_stalls_gets_its_line_and_hidden_work_gets_none) {
    simulated_job job;
    const window_digest digest = job.repeat(100, [&](int) {
        transformer_step(job, 200us);
        job.run(8ms, 40);  // the queue hides this
        job.synchronise(41);
        job.run(5ms, 42);
        job.run(1ms, 43, thread_state::sleeping);
        job.run(3ms, 44);
    });
    EXPECT_NEAR(idle_ms_at(digest, 42), 5, 0.2);
    EXPECT_NEAR(idle_ms_at(digest, 43), 1, 0.2);
    EXPECT_NEAR(idle_ms_at(digest, 44), 3, 0.2);
    EXPECT_LT(idle_ms_at(digest, 40) + idle_ms_at(digest, 41), 0.02);
    const double idle_s = idle_ms_a_step(digest, [](auto&) { return true; }) *
                          static_cast<double>(digest.steps) / 1e3;
    EXPECT_NEAR(digest.kernels_s + digest.between_kernels_s + idle_s, to_seconds(digest.duration),
                2e-6);
}

TEST(digest, a_wait_is_blamed_for_as_much_as_its_removal_would_win) {
    const auto step_with = [](bool waits) {
        simulated_job job;
        return job.repeat(40, [&](int) {
            transformer_step(job, 100us);
            for (int parameter = 0; parameter < 200; ++parameter) {
                job.launch(30, 2us, 50);
                if (waits) job.synchronise(51);
            }
        });
    };
    const window_digest slow = step_with(true);
    const double gain_ms = 1e3 * (slow.step_s.at(5) - step_with(false).step_s.at(5));
    EXPECT_GT(gain_ms, 2);
    EXPECT_NEAR(idle_ms_at(slow, 51), gain_ms, 0.15 * gain_ms);
    EXPECT_EQ(slow.waits.at(0).count, 200 * slow.steps);
}

TEST(digest, a_blocking_copy_is_a_wait_however_short) {
    simulated_job job;
    const window_digest digest = job.repeat(2000, [&](int) {
        job.launch(0, 30us, 1);
        job.copy_and_wait(2);
    });
    EXPECT_EQ(digest.waits.at(0).count, digest.steps);
    EXPECT_LT(idle_ms_at(digest, 1), 0.1 * idle_ms_at(digest, 2));
}

TEST(digest, the_marks_count_the_drivers_own_launches_in_whole_steps) {
    simulated_job job;
    const window_digest digest = job.repeat(20, [&](int) {
        transformer_step(job, 100us);
        job.synchronise(5);
    });
    EXPECT_EQ(digest.numbered_launches, 2 * 76 * digest.steps);
}

TEST(digest, a_step_that_is_one_graph_is_marked_by_the_count_of_calls) {
    simulated_job job;
    const window_digest digest = job.repeat(20, [&](int) {
        job.replay_graph(5ms);
        job.synchronise(2);
    });
    EXPECT_TRUE(digest.first_mark.value_or(launch_mark{}).counts_calls);
    EXPECT_EQ(digest.numbered_launches, digest.steps);
}

TEST(digest, a_wait_that_never_waits_is_not_blamed_for_slow_launches) {
    simulated_job job;
    const window_digest digest = job.repeat(200, [&](int) {
        transformer_step(job, 2us);
        job.synchronise(51);
    });
    EXPECT_LT(idle_ms_at(digest, 51), 0.02);
    EXPECT_NEAR(
        idle_ms_a_step(digest, [](auto& each) { return each.doing == host_doing::launching; }), 0.6,
        0.02);
}

TEST(digest, a_thread_without_python_works_for_the_line_and_region_that_wait_for_it) {
    simulated_job job;
    const window_digest digest = job.repeat(30, [&](int) {
        job.in_region("forward", [&] { transformer_step(job, 50us); });
        job.in_region("backward", [&] {
            for (int i = 0; i < 100; ++i) job.launch(40 + i % 3, 30us, 60, backward_thread);
            for (int i = 0; i < 200; ++i) job.launch_from_hook(40 + i % 3, 30us, 60, 70);
        });
        job.synchronise(61);
    });
    EXPECT_EQ(digest.work.at(0).frame, 60);
    EXPECT_NEAR(digest.work[0].time_s / static_cast<double>(digest.steps), 9e-3, 1e-5);
    ASSERT_EQ(digest.regions.size(), 2);
    EXPECT_NEAR(digest.regions[0].time_s / static_cast<double>(digest.regions[0].passes), 9e-3,
                1e-6);
    EXPECT_NEAR(digest.regions[1].time_s / static_cast<double>(digest.regions[1].passes), 3.8e-3,
                1e-6);
}

TEST(digest, the_median_and_the_slowest_step_are_kept_with_the_hosts_lines) {
    simulated_job job;
    job.repeat(30, [&](int step) {
        for (int op = 0; op < 3; ++op) job.launch(op, 1ms, 10 + op);
        job.synchronise(20);
        job.run(step == 17 ? 9ms : 3ms, 30);
    });
    const std::vector<step_timeline> kept = job.kept_steps();
    ASSERT_EQ(kept.size(), 2U);
    EXPECT_NEAR(to_seconds(kept[0].duration), 6e-3, 1e-4);
    EXPECT_NEAR(to_seconds(kept[1].duration), 12e-3, 1e-4);
    EXPECT_TRUE(kept[1].is_slow);
    EXPECT_EQ(kept[1].ops.frame, (std::vector{10, 11, 12}));
    const step_timeline::host_lists& host = kept[1].host;
    const auto own =
        static_cast<std::size_t>(std::ranges::find(host.frame, 30) - host.frame.begin());
    ASSERT_LT(own + 1, host.frame.size());
    EXPECT_EQ(host.doing[own - 1], host_doing::synchronising);
    EXPECT_NEAR(static_cast<double>(host.begin_ns[own + 1] - host.begin_ns[own]), 9e6, 2e4);
}

TEST(digest, ever_fewer_windows_keep_a_step) {
    simulated_job job;
    const auto step = [&](int /*number*/) {
        for (int op = 0; op < 3; ++op) job.launch(op, 1ms, op);
        job.synchronise(20);
    };
    for (int window = 0; window < 20; ++window) job.repeat(window == 0 ? 20 : 0, step);
    EXPECT_EQ(job.kept_steps().size(), 5U);  // windows 1, 2, 4, 8 and 16
}

}  // namespace
}  // namespace gpumon
