// Hears what a wrapped job says, and hands it on as batches.
#pragma once

#include <cstdint>
#include "collect/channel/injection.hpp"
#include "collect/channel/mailbox.hpp"
#include "collect/channel/marker_sorter.hpp"
#include "features/kernels/collector/trace_inbox.hpp"

namespace gpumon {

// Without a channel it hears nothing, and the job runs all the same.
class job_listener {
public:
    void open(region_source source, bool traces, const environment& variables,
              const std::vector<std::string>& command);
    void also_inject(const injection& more);
    // To set for the job, and to tell the user.
    const named<std::string>& variables() const { return variables_; }
    const std::vector<event>& remarks() const { return remarks_; }

    void start(micros origin);

    // Call `receive` when either has input, and after `timeout`.
    std::array<int, 2> fds() const { return mailbox_ ? mailbox_->fds() : std::array{-1, -1}; }
    std::optional<micros> timeout() const {
        if (trace_)
            return std::min<micros>(trace_inbox::period,
                                    mailbox_->timeout().value_or(micros::max()));
        return mailbox_ ? mailbox_->timeout() : std::nullopt;
    }
    batch receive();
    batch finish(micros end);
    std::int64_t lost() const { return sorter_->lost(); }

    // Null without --trace.
    trace_inbox* trace() { return trace_ ? &*trace_ : nullptr; }
    void close() {
        trace_.reset();
        mailbox_.reset();
    }

private:
    marker_batch noticed(marker_batch found);
    std::unique_ptr<mailbox> mailbox_;
    named<std::string> variables_;
    std::vector<event> remarks_;
    std::optional<marker_sorter> sorter_;
    bool has_heard_ = false;
    bool traces_ = false;
    std::optional<trace_inbox> trace_;
};

}  // namespace gpumon
