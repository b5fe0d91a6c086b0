#include "http/listen.hpp"

#include <httplib.h>

#include <thread>

#include "http/watchdog.hpp"

namespace {

// Each slow client holds a thread until the watchdog cuts it off.
constexpr std::size_t thread_count = 64;

void set_limits(httplib::Server& server, int& listener) {
    // The library's own choice, SO_REUSEPORT, would share a taken port without a word.
    server.set_socket_options([&listener](int socket) {
        const int yes = 1;
        setsockopt(listener = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server.new_task_queue = [] { return new httplib::ThreadPool(thread_count); };
    server.set_keep_alive_max_count(1);
    server.set_payload_max_length(1024);
    server.set_pre_routing_handler([](const httplib::Request& request, httplib::Response& reply) {
        if (request.method == "GET" || request.method == "HEAD")
            return httplib::Server::HandlerResponse::Unhandled;
        reply.status = 405;
        reply.set_header("Allow", "GET, HEAD");
        return httplib::Server::HandlerResponse::Handled;
    });
}

}  // namespace

int gpu_monitor_listen(const char* address, int port, gpumon::http::page_maker make,
                       void* context) {
    static auto& server = *new httplib::Server;
    static int listener = -1;
    set_limits(server, listener);
    server.Get("/metrics", [=](const httplib::Request&, httplib::Response& reply) {
        make(context, &reply, [](void* to, const char* text, std::size_t size) {
            static_cast<httplib::Response*>(to)->set_content(
                text, size, "text/plain; version=0.0.4; charset=utf-8");
        });
    });
    server.Get("/(health)?", [](const httplib::Request&, httplib::Response& reply) {
        reply.set_content("gpu_monitor serves /metrics\n", "text/plain");
    });
    errno = 0;
    const int bound = port == 0                            ? server.bind_to_any_port(address)
                      : server.bind_to_port(address, port) ? port
                                                           : -1;
    if (bound < 0) return listener >= 0 && errno != 0 ? -errno : -EADDRNOTAVAIL;
    listen(listener, SOMAXCONN);  // the library's queue of 5 drops a burst of connections
    std::thread([] { server.listen_after_bind(); }).detach();
    std::thread(gpumon::http::cut_off_bad_clients, listener, bound).detach();
    return bound;
}
