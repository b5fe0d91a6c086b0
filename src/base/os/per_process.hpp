// State of ours inside someone else's program, which may fork or exit at any moment.
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

namespace gpumon {

// Returns this process's only `State`, which is never destroyed. A forked child gets a new `State`,
// since the parent's may be locked by a thread that the child does not have.
template <typename State>
State& per_process() {
    struct owned {
        pid_t pid = getpid();
        const owned* parents = nullptr;  // keeps a leak checker quiet
        State state;
    };
    static std::atomic<owned*> current{nullptr};
    owned* seen = current.load();
    while (seen == nullptr || seen->pid != getpid()) {
        auto made = std::make_unique<owned>();
        made->parents = seen;
        if (current.compare_exchange_strong(seen, made.get())) return made.release()->state;
    }
    return seen->state;
}

}  // namespace gpumon
