// The HTTP server is a library of its own, so that only `serve` loads cpp-httplib and what it
// needs.
#pragma once

#include <cstddef>

namespace gpumon::http {

constexpr const char* library_name = "libgpu_monitor_http.so";

// The server calls the page_maker on any of its threads. The page_maker answers by calling `take`
// with `reply` and the page's text.
using page_taker = void (*)(void* reply, const char* text, std::size_t size);
using page_maker = void (*)(void* context, void* reply, page_taker take);

}  // namespace gpumon::http

// Serves /metrics until the process ends. Returns the port, or minus an errno.
extern "C" [[gnu::visibility("default")]] int gpu_monitor_listen(const char* address, int port,
                                                                 gpumon::http::page_maker make,
                                                                 void* context);
