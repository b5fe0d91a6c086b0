// A run's summary is the same whether it is made live or from the files.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "commands/record/live_run.hpp"
#include "commands/report/read_recording.hpp"
#include "pipeline/batch_codec.hpp"
#include "scratch_folder.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

template <typename Number>
Number any_in(Number from, Number to) {
    return *rc::gen::resize(100, rc::gen::inRange(from, to));
}

std::string any_text() {
    return *rc::gen::element<std::string>("step", "a,b", "say \"hi\"", "=1+1", "two\nlines",
                                          "読み込み", " padded ");
}

readings any_readings(scope of) {
    readings values;
    for (const auto& info : catalogue()) {
        const int step = any_in(-1000, 10'000);
        if (step < 0 || info.scope != of) continue;
        values.set(info.id, info.id == metric::throttle ? step & 0xFC
                                                        : info.checked(info.max * step / 9973));
    }
    return values;
}

// Makes up a run's batches, with records of every kind arriving as late as real ones do.
class made_up_run {
public:
    explicit made_up_run(int gpu_count) {
        facts_.interval = 100ms;
        facts_.allocation.emplace().cpus = 8;
        facts_.rates = {0.25, 400};
        facts_.host_metrics = {metric::vsize, metric::cpu, metric::rss};
        for (int index = 0; index < gpu_count; ++index) {
            facts_.gpus.push_back({.index = index * 2});
            facts_.gpus.back().set_columns(metric_set::up_to(tier::all));
        }
    }

    const run_facts& facts() const { return facts_; }
    micros now() const { return now_; }

    batch next_batch() {
        const micros before = std::exchange(now_, now_ + micros{any_in(1, 1'500'000)});
        batch made;
        made.until = now_;
        add_sensors(made, before);
        add_markers(made, before);
        add_trace(made);
        add_stacks(made, before);
        add_window(made, before);
        add_collectives(made, before);
        add_memory(made);
        return decode_batch(encode_batch(made));
    }

private:
    void add_sensors(batch& made, micros before) const {
        row sample{now_, 0, any_readings(scope::host), {}};
        for (std::size_t slot = 0; slot < facts_.gpus.size(); ++slot) {
            sample.gpus.push_back(any_readings(scope::gpu));
            const micros late{any_in(0, 2'500'000)};
            made.add(power_sample{now_ - late, slot, any_in(1, 700'000) / 1e3});
            made.add(energy_reading{now_, slot, to_seconds(now_)});
            const auto bytes = []() -> std::optional<double> {
                if (any_in(0, 3) == 0) return std::nullopt;
                return static_cast<double>(any_in(0L, 1L << 40));
            };
            made.add(counter_sample{now_, slot, now_ - before, any_in(0, 10'000) / 1e4, bytes(),
                                    bytes(), bytes(), bytes()});
        }
        made.add(sample);
        const double cpu_j = any_in(0, 9000) / 1e3;
        made.add(node_reading{now_, now_ - before, {{}, cpu_j, cpu_j / 8}, any_in(0, 400) / 1e2});
        made.add(gpu_user{now_, 0, 7, 1e9});
        for (int left = any_in(0, 3); left > 0; --left) {
            made.add(event{micros{any_in(0L, now_.count())},
                           *rc::gen::element(event_kind::note, event_kind::stranger), any_text(), 0,
                           any_in(1, 9)});
        }
    }

    void add_markers(batch& made, nanos t) {
        for (int left = any_in(0, 8); left > 0; --left) {
            t += nanos{any_in(0L, (now_ - t).count() + 1)};
            if (any_in(0, 4) == 0) {
                made.add(message{floor_micros(t), any_text()});
            } else if (open_passes_.empty() || any_in(0, 2) == 0) {
                open_passes_.push_back(++last_pass_);
                made.add(region_edge{t, edge_kind::begin, last_pass_, 7, 8, any_text()});
            } else {
                const auto pass = open_passes_.begin() + any_in(0L, std::ssize(open_passes_));
                made.add(region_edge{t, *rc::gen::element(edge_kind::end, edge_kind::cut), *pass});
                open_passes_.erase(pass);
            }
        }
    }

    void add_trace(batch& made) {
        if (op_count_ == 0 || any_in(0, 3) == 0) {
            made.add(any_in(0, 2) == 0
                         ? gpu_op_definition{op_count_, gpu_op_type::kernel, any_text(), {}, 32}
                         : gpu_op_definition{op_count_, gpu_op_type::copy, "host_to_device",
                                             "pageable"});
            ++op_count_;
        }
        op_unit_shares fitted{any_in(0, op_count_), any_in(1, 99) / 1e3, any_in(0, 10) / 1e2};
        fitted.units[gpu_unit::dram] = any_in(0, 1000) / 1e3;
        made.add(window_counters{now_, micros{500}, 0, 5, micros{any_in(-9, 9)}, {fitted}});
        for (int left = any_in(0, 8); left > 0; --left) {
            gpu_op_event op{.op = any_in(0, op_count_),
                            .gpu = any_in(-1, 3),
                            .pid = 7,
                            .stream = any_in(0U, UINT32_MAX),
                            .amount = any_in(0UL, 1UL << 48U),
                            .grid = {any_in(1U, 4U), 1, 1},
                            .block = {256, 1, 1},
                            .correlation = any_in(0UL, UINT64_MAX),
                            .launched = nanos{any_in(-1, 1000)},
                            .thread = any_in(0, 3)};
            if (any_in(0, 10) > 0) {
                op.begin = nanos{any_in(0L, nanos{now_}.count())};
                op.duration = nanos{any_in(0, 50'000'000)};
            }
            made.add(op);
        }
    }

    void add_stacks(batch& made, micros before) {
        const code_place place{*rc::gen::element<std::string>("train.py", "torch/serialization.py"),
                               any_in(0, 4), any_text(),
                               *rc::gen::element(code_origin::user, code_origin::library)};
        stack_frame frame{place, frame_count_++};
        if (frame.id > 0) frame.caller = any_in(0, frame.id);
        if (any_in(0, 3) == 0) frame.call = "time.sleep";
        made.add(frame);
        made.add(source_checksum{any_text(), "0123456789abcdef"});
        made.add(job_process{before, 7, 1, {}, any_in(0, 4) > 0, {0}, "3.12.3"});
        for (micros t = before; t < now_; t += 50ms) {
            made.add(
                stack_sample{t, 50ms, 7, any_in(7, 9), any_in(0, frame_count_),
                             static_cast<thread_state>(any_in(0UL, thread_state_names.size()))});
        }
        if (any_in(0, 3) == 0) made.add(thread_dump{now_, 7, 8, any_text(), "waiting", {place}});
    }

    void add_window(batch& made, micros before) const {
        made.add(window_sample{before, 7, 7, 0});
        made.add(call_site{before, 7, 1, 0});
        made.add(step_timeline{.t = before,
                               .duration = now_ - before,
                               .ops = {{0}, {7}, {0}, {900}, {std::nullopt}, {no_frame}}});
        const auto time = [&] {
            return frame_time{any_in(-1, frame_count_), any_in(0, 999) / 1e4, any_in(0, 50)};
        };
        const auto number = static_cast<std::uint64_t>(now_.count());
        made.add(window_digest{
            .t = before,
            .duration = now_ - before,
            .traced_from = before,
            .traced_until = now_,
            .gpu = any_in(0, 3),
            .pid = 7,
            .steps = any_in(0, 9),
            .step_s = {any_in(1, 99) / 1e3},
            .launches = any_in(0, 999),
            .numbered_launches = any_in(0, 999),
            .first_mark = launch_mark{before, number},
            .last_mark = launch_mark{before, number + 1},
            .kernels_s = to_seconds(now_ - before) / 2,
            .ops = {{any_in(0, op_count_), 3, 0.1, 0.01, 0.05}},
            .idle = {{time(), *rc::gen::element(host_doing::own_code, host_doing::launching)}},
            .work = {time()},
            .waits = {time()},
            .pageable_copies = {time()},
            .regions = {{any_text(), any_in(0, 3), 0.01}}});
    }

    void add_collectives(batch& made, micros before) const {
        for (const int rank : {0, 1}) {
            made.add(communicator_count{.t = now_,
                                        .id = 1 + rank,
                                        .pid = 7 + rank,
                                        .hash = "f00d",
                                        .rank = rank,
                                        .size = 2,
                                        .last_call = before,
                                        .is_settled = any_in(0, 2) == 0,
                                        .calls = {{"all_reduce", any_in(1, 4)}},
                                        .bytes = {{"all_reduce", 1e9}},
                                        .recent = {"all_reduce"},
                                        .recent_frames = {-1}});
            made.add(timed_collective{before, nanos{any_in(1, 50'000'000)}, 0, 7 + rank,
                                      collective_kind::all_reduce, 1 + rank,
                                      static_cast<std::uint64_t>(before.count()), 1000});
        }
    }

    void add_memory(batch& made) const {
        if (facts_.gpus.empty()) return;
        const auto bytes = [] { return static_cast<double>(any_in(0L, 1L << 36)); };
        const int site = frame_count_;
        made.add(memory_site{site, any_in(0, frame_count_)});
        made.add(memory_sample{now_, 0, bytes(), bytes()});
        made.add(region_memory{now_, any_text(), bytes()});
        made.add(foreign_memory{now_, 0, bytes()});
        const char* kind =
            *rc::gen::element(snapshot_kind::peak, snapshot_kind::floor, snapshot_kind::failure);
        made.add(memory_snapshot{now_,
                                 0,
                                 kind,
                                 bytes(),
                                 bytes(),
                                 {{owner_kind::cached, "PyTorch", bytes()}},
                                 {{site, bytes(), 2}},
                                 failed_request{bytes(), site}});
    }

    run_facts facts_;
    micros now_{};
    std::uint64_t last_pass_ = 1ULL << 63U;  // no double could tell the next ones apart
    std::vector<std::uint64_t> open_passes_;
    int op_count_ = 0;
    int frame_count_ = 0;
};

TEST(replay, the_made_up_runs_have_every_type_of_record) {
    std::array<std::size_t, record_types::size> counts{};
    rc::check([&] {
        made_up_run(1).next_batch().for_each(
            [&]<typename Record>(const Record&) { ++counts[record_types::index_of<Record>]; });
    });
    for (std::size_t type = 0; type < counts.size(); ++type)
        EXPECT_GT(counts[type], 0U) << "for type " << type << " of record_types";
}

TEST(replay, the_summary_from_the_files_equals_the_live_one) {
    EXPECT_TRUE(rc::check([] {
        const scratch_folder folder;
        made_up_run run(*rc::gen::inRange(0, 4));
        destination place(folder.path("gpu.csv"));
        live_run live(run.facts(), &place, 1U << 30U, {});
        for (int left = *rc::gen::inRange(1, 30); left > 0; --left) live.add(run.next_batch());
        live.ends({.elapsed = run.now() + 1ms, .exit_code = 0});
        const std::string expected = json_line(live.finish());
        RC_ASSERT(json_line(summarise_recording(folder.path("gpu.csv"))) == expected);
    }));
}

}  // namespace
}  // namespace gpumon
