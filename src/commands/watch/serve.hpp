// `gpu_monitor serve`: the GPUs' readings for Prometheus to scrape.
#pragma once

#include "commands/watch/machine_watch.hpp"

namespace gpumon {

struct serve_options {
    watch_options watch = {std::chrono::seconds{1}};
    std::string address = "127.0.0.1";
    int port = 9400;  // 0 chooses any free port
};

// Exits 0 at INT, TERM or HUP. Throws if it cannot serve.
[[noreturn]] void serve(const serve_options& options);

}  // namespace gpumon
