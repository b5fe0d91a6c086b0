// A traced process's end of its shared memory.
#pragma once

#include <mutex>
#include <string_view>
#include <unordered_map>

#include "inject/trace/launch_table.hpp"
#include "inject/trace/layout.hpp"

namespace gpumon::trace {

std::uint64_t now_ns();

// Cut to fit, and ended by NUL.
template <std::size_t size>
void put_text(std::array<char, size>& into, std::string_view text) {
    into[text.copy(into.data(), size - 1)] = '\0';
}

// It lives until the process ends, and never waits for the monitor.
class outbox {
public:
    // Null if it cannot be made. An empty file then tells the monitor so.
    static outbox* open(const char* folder);

    memory& shared() const { return shared_; }
    launch_table& origins() { return origins_; }

    std::uint32_t name_offset(const char* name);
    // From one thread at a time. What does not fit is counted.
    void send(const record& made);

private:
    explicit outbox(memory& shared) : shared_(shared) {}
    memory& shared_;
    std::mutex names_mutex_;
    std::unordered_map<std::string_view, std::uint32_t> offsets_;
    std::uint32_t names_end_ = unknown_name + 1;
    launch_table origins_;  // zeroed on construction, so that no launch pays for a page fault
};

}  // namespace gpumon::trace
