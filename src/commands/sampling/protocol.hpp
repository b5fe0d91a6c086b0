// The packets that the front, the recorder and the sampling process exchange. Each tag's comment
// names the packet's body. docs/architecture.md has a picture of the processes.
#pragma once

#include "base/os/process_tree.hpp"
#include "base/text/json.hpp"
#include "features/explain/window_notice.hpp"

namespace gpumon {

namespace tag {
// Front to recorder, and recorder to sampling process.
constexpr char start = 's';  // job_start
constexpr char stop = 'e';   // run_end to the recorder; the time to linger to the sampling process
// Recorder to sampling process, and to the stack reader.
constexpr char window = 'n';  // window_notice
// Sampling process to recorder.
constexpr char found = 'i';  // inventory
constexpr char batch = 'b';
constexpr char last_batch = 'l';
// Recorder to front.
constexpr char ready = 'r';    // variables to set for the job
constexpr char refusal = 'x';  // text
constexpr char warning = 'w';  // its lines
constexpr char done = 'd';     // text for stdout
}  // namespace tag

struct job_start {
    job_identity job;
    micros monotonic{};
    micros wall{};
    // Whether all of the job's CPU time so far is still to be recorded.
    bool is_new = false;
    // Whether to run only the queries that share the thread which takes the rows.
    bool saves_threads = false;

    static void fields(auto& self, auto visit) {
        visit("job", self.job);
        visit("monotonic", self.monotonic);
        visit("wall", self.wall);
        visit("is_new", self.is_new);
        visit("saves_threads", self.saves_threads);
    }
};

}  // namespace gpumon
