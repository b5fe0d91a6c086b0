// From a job's allocations, through the records of --memory, to the summary.
#include <gmock/gmock.h>

#include <random>

#include "features/memory/collector/job_ledger.hpp"
#include "features/memory/shortage.hpp"
#include "features/summariser.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

class ledger_test : public testing::Test {
protected:
    using kind = trace::allocation_kind;
    using allocator = trace::allocator;
    static constexpr std::uint64_t gb = 1'000'000'000;
    static constexpr std::uint64_t capacity = 80 * gb;
    static constexpr std::uint64_t context = gb / 2;

    // Site N is line N of train.py.
    void start(std::uint64_t other_bytes = 0) {
        facts.gpus.emplace_back();
        ledger.set_gpus(facts.gpus);
        ledger.begin_process(0, 7);
        ledger.add(foreign_memory{{}, 0, static_cast<double>(other_bytes)}, out);
        used = other_bytes + context;
        send({.kind = kind::read_context, .bytes = used, .reserved = capacity});
        for (int line = 1; line < 10; ++line) {
            out.add(stack_frame{{"train.py", line, "main"}, line});
            ledger.name_site(0, static_cast<std::uint32_t>(line), line);
        }
    }
    void send(const trace::allocation_event& event) { ledger.add({now += 1us, 0, 0, event}, out); }
    void read_card() { send({.kind = kind::read_card, .bytes = used, .reserved = capacity}); }

    std::uint64_t allocate(std::uint64_t bytes, std::uint32_t site,
                           allocator who = allocator::program) {
        sizes.push_back(bytes);
        used += bytes;
        send({.kind = kind::allocate,
              .who = who,
              .site = site,
              .address = sizes.size(),
              .bytes = bytes});
        read_card();
        return sizes.size();
    }
    void free(std::uint64_t address) {
        used -= sizes[address - 1];
        send({.kind = kind::free, .address = address});
    }
    void fail(std::uint64_t bytes, std::uint32_t site, allocator who = allocator::program) {
        read_card();
        send({.kind = kind::fail, .who = who, .site = site, .bytes = bytes});
    }
    void tensor(kind what, std::uint64_t bytes, std::uint32_t site, std::uint64_t live,
                std::uint64_t reserved) {
        send({what, allocator::pytorch, 0, site, 0, 1000 + site, 0, bytes, live, reserved});
    }
    void pass(micros time, double util = 1) {
        for (const micros end = now + time; now < end;) {
            row sample{.t = now += 100ms, .gpus = {{}}};
            sample.gpus[0].set(metric::util, util);
            sample.gpus[0].set(metric::memory_usage, static_cast<double>(used));
            ledger.add(sample, out);
        }
    }
    void leak_for(micros time, std::uint64_t bytes, double util = 1) {
        for (const micros end = now + time; now < end;) {
            const std::uint64_t passing = allocate(2 * gb, 2);
            allocate(bytes, 3);
            free(passing);
            pass(100ms, util);
        }
    }

    const memory_summary& finish(int status) {
        ledger.end_process(0, now += 500ms, out);
        ledger.write(now, true, out);
        ledger.write_sites(out);
        summariser fold(facts);
        fold.ends({.elapsed = now, .exit_code = status});
        out.for_each([&](const auto& record) { fold.add(record); });
        run = fold.result();
        return run.memory.value();  // NOLINT(bugprone-unchecked-optional-access)
    }
    std::string fatal_case() { return finish(1).failed_allocations.at(0).diagnosis; }
    const finding& first_finding() const { return run.judged.findings.at(0); }
    int blamed_line() const { return first_finding().location.value_or(source_location{}).line; }

    run_facts facts;
    job_ledger ledger;
    batch out;
    summary run;
    micros now{};
    std::uint64_t used = 0;
    std::vector<std::uint64_t> sizes;
};

TEST_F(ledger_test, the_lines_at_the_peak_are_those_of_a_plain_replay) {
    start();
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::vector<std::pair<std::uint64_t, int>> held;
    std::map<int, double> by_line;
    std::map<int, double> at_peak;
    std::uint64_t peak = 0;
    for (int step = 0; step < 3000; ++step) {
        if (held.empty() || random() % 100 < (step < 2000 ? 55U : 40U)) {
            const auto line = static_cast<std::uint32_t>(1 + random() % 9);
            held.emplace_back(allocate(1 + random() % 1'000'000, line), line);
            by_line[held.back().second] += static_cast<double>(sizes.back());
        } else {
            std::swap(held[random() % held.size()], held.back());
            by_line[held.back().second] -= static_cast<double>(sizes[held.back().first - 1]);
            free(held.back().first);
            held.pop_back();
        }
        if (used - context > peak) std::tie(peak, at_peak) = std::pair(used - context, by_line);
        now += 1ms;
    }
    const memory_summary& found = finish(0);
    EXPECT_EQ(found.peak_bytes, peak);
    EXPECT_EQ(found.used_bytes, peak + context);
    by_line.clear();
    for (const memory_line& each : found.by_line) by_line[each.line] = each.bytes;
    EXPECT_EQ(by_line, at_peak);
}

TEST_F(ledger_test, the_owners_add_up_to_what_the_driver_reports) {
    start(3 * gb);
    allocate(gb, 1, allocator::nccl);
    used += gb / 10;  // the driver has taken this for itself
    allocate(10 * gb, 0, allocator::pytorch);
    tensor(kind::allocate_tensor, 6 * gb, 2, 6 * gb, 10 * gb);
    const memory_summary& found = finish(0);
    EXPECT_EQ(found.used_bytes, used);
    EXPECT_EQ(found.bytes_of(owner_kind::live), 6e9);
    EXPECT_EQ(found.bytes_of(owner_kind::cached), 4e9);
    EXPECT_EQ(found.bytes_of(owner_kind::library), 1e9);
    EXPECT_EQ(found.bytes_of(owner_kind::context), 5e8);
    EXPECT_EQ(found.bytes_of(owner_kind::other_processes), 3e9);
    EXPECT_EQ(found.bytes_of(owner_kind::unexplained), 1e8);
    EXPECT_EQ(found.room_bytes, 69.4e9);
}

TEST_F(ledger_test, what_the_card_gains_as_a_module_is_loaded_is_code) {
    start();
    send({.kind = kind::load_code});
    used += gb / 10;
    pass(500ms);
    used += gb / 100;
    allocate(gb, 1);
    const memory_summary& found = finish(0);
    EXPECT_EQ(found.bytes_of(owner_kind::context), 6e8);
    EXPECT_EQ(found.bytes_of(owner_kind::unexplained), 1e7);
}

TEST_F(ledger_test, unless_it_turns_out_to_be_another_process) {
    start();
    send({.kind = kind::load_code});
    used += 3 * gb;
    pass(500ms);
    ledger.add(foreign_memory{now, 0, 3e9}, out);
    allocate(gb, 1);
    const memory_summary& found = finish(0);
    EXPECT_EQ(found.bytes_of(owner_kind::context), 5e8);
    EXPECT_EQ(found.bytes_of(owner_kind::unexplained), 0);
}

TEST_F(ledger_test, virtual_memory_lives_until_it_is_both_released_and_unmapped) {
    start();
    send({.kind = kind::create, .site = 1, .handle = 5, .bytes = gb});
    send({.kind = kind::map, .address = 4096, .handle = 5});
    send({.kind = kind::release, .handle = 5});
    free(allocate(2 * gb, 2));
    send({.kind = kind::unmap, .address = 0, .bytes = 2 * gb});
    allocate(5 * gb / 2, 3);
    EXPECT_EQ(finish(0).peak_bytes, 3e9);
}

TEST_F(ledger_test, a_pool_that_tells_nothing_leaves_the_peak_unknown) {
    start();
    allocate(70 * gb, 1, allocator::tensorflow);
    const memory_summary& found = finish(0);
    EXPECT_EQ(found.peak_bytes, std::nullopt);
    EXPECT_EQ(found.bytes_of(owner_kind::pool), 70e9);
}

TEST_F(ledger_test, a_regions_peak_is_of_its_own_passes) {
    start();
    allocate(gb, 1);
    ledger.add(region_edge{now, edge_kind::begin, 1, 7, 7, "forward"}, out);
    free(allocate(2 * gb, 2));
    ledger.add(region_edge{now, edge_kind::end, 1}, out);
    allocate(9 * gb, 3);
    EXPECT_EQ(finish(0).regions.at(0).peak_bytes, 3e9);
}

TEST_F(ledger_test, the_records_do_not_grow_with_the_allocations) {
    start();
    for (int step = 0; step < 5000; ++step) {
        free(allocate(gb, 1));
        fail(100 * gb + sizes.size(), 2);
        now += 200us;
    }
    finish(0);
    EXPECT_LT(out.size(), 100U);
}

TEST_F(ledger_test, one_huge_request) {
    start();
    fail(512 * gb, 4);
    EXPECT_EQ(fatal_case(), "huge_request");
    EXPECT_EQ(blamed_line(), 4);
}

TEST_F(ledger_test, a_leak_is_blamed_on_the_line_that_grew_and_not_the_largest_or_the_last) {
    start();
    allocate(50 * gb, 1);
    pass(2s);
    leak_for(5600ms, gb / 2);
    fail(2 * gb, 2);
    EXPECT_EQ(fatal_case(), "leak");
    EXPECT_EQ(blamed_line(), 3);
    EXPECT_THAT(first_finding().evidence,
                testing::Contains(testing::Pair("bytes_per_s", testing::DoubleNear(5e9, 0.3e9))));
}

TEST_F(ledger_test, a_card_that_one_stack_fills_in_two_seconds_has_a_leak) {
    start();
    leak_for(1900ms, 4 * gb);
    fail(4 * gb, 2);
    EXPECT_EQ(fatal_case(), "leak");
    EXPECT_EQ(blamed_line(), 3);
}

TEST_F(ledger_test, but_one_pass_through_a_models_layers_is_none) {
    start();
    for (int layer = 0; layer < 19; ++layer) {
        allocate(2 * gb, 4);
        leak_for(100ms, 2 * gb);
    }
    fail(4 * gb, 2);
    EXPECT_EQ(fatal_case(), "too_much");
}

TEST_F(ledger_test, loading_too_large_a_model_is_no_leak) {
    start();
    leak_for(7800ms, gb, 0);
    fail(2 * gb, 2);
    EXPECT_EQ(fatal_case(), "too_much");
    EXPECT_EQ(blamed_line(), 3);
}

TEST_F(ledger_test, nor_is_initialising_its_tensors_on_the_gpu) {
    start();
    std::uint64_t live = 0;
    for (; live < 79 * gb; pass(100ms)) {
        live += gb;
        used += gb;
        send({kind::allocate_tensor, allocator::pytorch, 0, 3, 0, live, 0, gb, live, live});
    }
    read_card();
    tensor(kind::fail_tensor, gb, 3, live, live);
    EXPECT_EQ(fatal_case(), "too_much");
}

TEST_F(ledger_test, nor_is_a_step_up_to_a_larger_phase) {
    start();
    for (const std::uint32_t site : {1U, 2U, 3U}) {
        allocate(25 * gb, site);
        pass(2s);
    }
    fail(25 * gb, 4);
    EXPECT_EQ(fatal_case(), "too_much");
}

TEST_F(ledger_test, a_quick_leak_late_in_a_long_run_is_found) {
    start();
    allocate(20 * gb, 1);
    pass(600s);
    leak_for(5800ms, gb);
    fail(2 * gb, 2);
    EXPECT_EQ(fatal_case(), "leak");
}

TEST_F(ledger_test, a_leak_in_a_healthy_run_gets_a_forecast) {
    start();
    leak_for(10s, gb / 10);
    finish(0);
    EXPECT_EQ(blamed_line(), 3);
    EXPECT_THAT(first_finding().evidence,
                testing::Contains(testing::Pair("full_in_s", testing::DoubleNear(67.5, 3))));
}

TEST_F(ledger_test, fragmentation) {
    start();
    allocate(78 * gb, 0, allocator::pytorch);
    tensor(kind::allocate_tensor, 40 * gb, 1, 40 * gb, 78 * gb);
    tensor(kind::fail_tensor, 8 * gb, 2, 40 * gb, 78 * gb);
    EXPECT_EQ(fatal_case(), "fragmentation");
}

TEST_F(ledger_test, a_library_that_fails_beside_a_full_cache) {
    start();
    allocate(79 * gb, 0, allocator::pytorch);
    tensor(kind::allocate_tensor, 40 * gb, 1, 40 * gb, 79 * gb);
    fail(gb, 2, allocator::nccl);
    EXPECT_EQ(fatal_case(), "cached_by_pool");
}

TEST_F(ledger_test, another_process) {
    start(70 * gb);
    fail(45 * gb, 2);
    EXPECT_EQ(fatal_case(), "other_process");
}

TEST_F(ledger_test, a_request_that_had_room_met_a_limit) {
    start();
    fail(gb, 2);
    EXPECT_EQ(fatal_case(), "limit");
}

TEST_F(ledger_test, memory_that_nobody_is_known_to_hold_gives_no_case) {
    start();
    used += 79 * gb;
    fail(gb, 2);
    EXPECT_EQ(fatal_case(), "unclear");
}

TEST_F(ledger_test, a_pools_retry_is_no_failure) {
    start();
    const std::uint64_t cached = allocate(70 * gb, 1, allocator::cupy);
    fail(20 * gb, 2, allocator::cupy);
    free(cached);
    allocate(20 * gb, 2, allocator::cupy);
    EXPECT_THAT(finish(1).failed_allocations, testing::IsEmpty());
}

TEST_F(ledger_test, the_kernels_of_another_process_do_not_show_that_the_job_survived) {
    start(gb);
    fail(512 * gb, 4);
    pass(2s);
    EXPECT_EQ(finish(1).failed_allocations.at(0).survived, false);
}

TEST_F(ledger_test, a_handler_that_allocates_a_little_has_not_survived) {
    start();
    fail(512 * gb, 4);
    pass(1500ms, 0);
    free(allocate(1000, 5));
    EXPECT_EQ(finish(1).failed_allocations.at(0).survived, false);
}

TEST_F(ledger_test, a_job_that_took_more_steps_may_have_failed_for_another_reason) {
    start();
    fail(512 * gb, 4);
    for (int step = 0; step < 40; ++step) free(allocate(gb, 5));
    EXPECT_EQ(finish(1).failed_allocations.at(0).survived, std::nullopt);
}

TEST_F(ledger_test, a_failure_has_its_rank_in_a_recording_of_several) {
    start();
    out.add(job_process{{}, 6, 1, 0});
    out.add(job_process{{}, 7, 1, 1});
    fail(512 * gb, 4);
    EXPECT_EQ(finish(1).failed_allocations.at(0).rank, 1);
    EXPECT_THAT(first_finding().text, testing::HasSubstr("train.py:4 in rank 1"));
}

TEST_F(ledger_test, a_pools_limit_bounds_the_room) {
    start();
    allocate(60 * gb, 1, allocator::jax);
    send({.kind = kind::read_pool,
          .who = allocator::jax,
          .handle = 60 * gb,
          .bytes = 59 * gb,
          .live = 59 * gb,
          .reserved = UINT64_MAX});
    EXPECT_EQ(finish(1).room_bytes, 1e9);
    EXPECT_THAT(memory_clues(run, {}),
                testing::ElementsAre(testing::HasSubstr("59.0 GB live of 60.0 GB")));
}

TEST_F(ledger_test, a_failure_that_the_job_survived_is_not_blamed) {
    start();
    fail(512 * gb, 4);
    pass(2s);
    EXPECT_EQ(finish(1).failed_allocations.at(0).survived, true);
    EXPECT_FALSE(run.judged.has("out_of_memory"));
}

}  // namespace
}  // namespace gpumon
