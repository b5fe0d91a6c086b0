#include "commands/record/hang_dumps.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "features/hangs/thread_groups.hpp"

namespace gpumon {

batch hang_dumps::check(micros now, bool has_new_stall) {
    batch records = accept(requests_.take_finished(now));
    if (const auto request = requests_.next(now, is_on_ && has_new_stall))
        setup_.stacks().send(stack_tag::dump, json_line(*request));
    return records;
}

batch hang_dumps::finish(bool has_timed_out) {
    batch records = accept(requests_.take_last(has_timed_out));
    if (is_on_ && has_timed_out) print(timeout_dump_);
    return records;
}

batch hang_dumps::accept(std::optional<finished_dump> dump) {
    batch records;
    if (!dump) return records;
    if (dump->is_for_timeout) {
        timeout_dump_ = dump->threads;
    } else {
        print(dump->threads);
    }
    records.all<thread_dump>() = std::move(dump->threads);
    return records;
}

void hang_dumps::print(const std::vector<thread_dump>& threads) {
    const destination& output = setup_.output();
    std::vector<std::string> lines = dump_lines(
        threads, output.is_file() ? std::optional(output.path() + ".d/" + thread_dump::traits.file)
                                  : std::nullopt);
    if (lines.empty()) lines = {"no stacks, as the process that reads them did not answer in time"};
    if (lines == last_lines_) return;
    // Only the first line has the dump's time.
    if (lines.size() > 1 && lines.size() == last_lines_.size() &&
        std::equal(lines.begin() + 1, lines.end(), last_lines_.begin() + 1)) {
        return warnings_.warn(formatted("at {:.1f} s, the threads were where they were at {:.1f} s",
                                        to_seconds(threads.front().t), to_seconds(last_printed_)));
    }
    warnings_.warn(lines);
    if (!threads.empty()) last_printed_ = threads.front().t;
    last_lines_ = std::move(lines);
}

}  // namespace gpumon
