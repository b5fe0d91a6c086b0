// The recorder's side of dumping the job's threads: when to ask the stack reader, which of its
// answers to record, and what to tell the user. It never waits for the reader.
#pragma once

#include "pipeline/batch.hpp"

namespace gpumon {

// When the threads are dumped, in case the job goes on to reach this --timeout.
micros dump_time_before(micros timeout);

// The reader answers with two batches: a draft with only Python's stacks, and then the whole dump.
// The draft is used if the whole comes too late. The times count from the start of the job.
struct dump_request {
    micros t{};  // the dump's time, by which its answers are known
    micros read_by{};
    micros answer_by{};

    static void fields(auto& self, auto visit) {
        visit("t_s", self.t);
        visit("read_by_s", self.read_by);
        visit("answer_by_s", self.answer_by);
    }
};

struct finished_dump {
    std::vector<thread_dump> threads;  // empty if the reader gave nothing
    bool is_for_timeout = false;
};

class dump_requests {
public:
    explicit dump_requests(std::optional<micros> timeout) : timeout_(timeout) {}

    // Returns a request if one is to be sent now.
    std::optional<dump_request> next(micros now, bool has_new_stall);
    // Takes the dumped threads out of one of the reader's batches.
    void take_answer(batch& gathered);
    // A dump for the timeout is held until the timeout, as the job may yet end by itself.
    std::optional<finished_dump> take_finished(micros now);
    // What has arrived of an unfinished dump, once the job has ended.
    std::optional<finished_dump> take_last(bool has_timed_out);

    // When `next` or `take_finished` has something to do, other than for a stall or an answer.
    std::optional<micros> next_wakeup() const;

private:
    std::optional<micros> timeout_dump_time() const;

    std::optional<micros> timeout_;
    std::optional<dump_request> pending_;
    finished_dump received_;
    int answers_ = 0;
    bool wants_stall_dump_ = false;
    bool has_asked_for_timeout_ = false;
};

}  // namespace gpumon
