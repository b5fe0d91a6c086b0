// Gathers what the job's traced processes report, as a run's records.
#pragma once

#include <map>
#include <unordered_map>

#include "features/kernels/collector/traced_process.hpp"
#include "model/device.hpp"
#include "pipeline/batch.hpp"

namespace gpumon {

class trace_inbox {
public:
    // Call `collect` this often: a ring then takes 2.6 million records a second.
    static constexpr std::chrono::milliseconds period{25};

    // `origin` is the start of the run on the monotonic clock.
    trace_inbox(std::string folder, micros origin) : folder_(std::move(folder)), origin_(origin) {}

    batch collect(const std::vector<device>& gpus, bool is_last = false);
    std::int64_t lost() const { return static_cast<std::int64_t>(lost_ & INT64_MAX); }

    // When a process last launched or synchronised, or its work was last seen to finish.
    micros progress() const { return floor_micros(progress_); }
    // Asks for the unfinished records. That costs their times, and the sight of their ends.
    void ask_what_runs();
    bool has_answered() const;

    struct queued_work {
        traced_process::pending_launches launches;
        bool is_out_of_sight = false;        // for an earlier question
        std::optional<std::string> running;  // the oldest kernel that has not finished
    };
    // `is_answer_fresh`: the last question was answered a moment ago.
    queued_work queue(bool is_answer_fresh) const;

private:
    // The kernels that came without times, while none of them has been synchronised.
    struct untimed_kernels {
        std::uint32_t question = 0;  // that brought the first
        std::uint64_t launches = 0;  // when the last came
        std::string first;
        int count = 0;
    };

    struct source {
        std::unique_ptr<traced_process> process;
        std::unordered_map<std::uint64_t, int> operations = {};  // by what its records say
        std::map<std::uint32_t, int> gpus = {};                  // by CUDA's ordinal
        std::uint64_t kernels = 0;
        std::uint64_t dropped = 0;
        untimed_kernels untimed = {};
        bool told_set_up = false;
        bool told_error = false;
        bool told_fatal = false;
    };

    nanos since_origin(std::uint64_t monotonic_ns) const;
    void tell(batch& out, event happened);
    void open_new(batch& out);
    int operation_of(source& from, const trace::record& record, batch& out);
    void take_records(source& from, const std::vector<device>& gpus, batch& out);
    void take_news(source& from, batch& out);
    void tell_error(const source& from, const trace::failed_call& failed, batch& out);
    void see_off(source& from, bool has_gone, batch& out);
    void lose(std::uint64_t count, const char* why, batch& out);

    std::string folder_;
    nanos origin_;
    nanos now_{};
    std::vector<source> sources_;
    std::vector<trace::record> records_;
    std::map<std::tuple<trace::kind, trace::host_memory, int, std::string>, int> ids_;
    std::map<std::string, int> told_;
    bool has_had_source_ = false;
    std::uint64_t lost_ = 0;
    nanos progress_{};
};

}  // namespace gpumon
