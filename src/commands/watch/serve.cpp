#include "commands/watch/serve.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <mutex>

#include "base/text/format.hpp"
#include "collect/channel/injection.hpp"
#include "commands/output/console.hpp"
#include "features/watch/prometheus.hpp"
#include "http/listen.hpp"
#include "job/signals.hpp"

namespace gpumon {
namespace {

// A copy of the latest readings, which a scrape reads without waiting for the sampler or the
// driver.
struct scrape_snapshot {
    std::mutex mutex;
    std::vector<device> gpus;
    std::optional<recent_past> past;
    micros origin{};
    std::string host = host_name();

    std::string page() {
        const std::lock_guard lock(mutex);
        return prometheus_text(past->states(gpus, monotonic_now() - origin), host);
    }
};

void start_listening(const serve_options& options, scrape_snapshot& snapshot) {
    const auto path = find_own_library(http::library_name);
    if (!path)
        throw user_error(
            "serve needs {}, which is built where cpp-httplib is installed; install that and build "
            "again",
            http::library_name);
    void* library = dlopen(path->c_str(), RTLD_NOW);
    void* entry = library != nullptr ? dlsym(library, "gpu_monitor_listen") : nullptr;
    if (entry == nullptr) throw user_error("serve cannot load its HTTP server: {}", dlerror());
    const int port = reinterpret_cast<decltype(&gpu_monitor_listen)>(entry)(
        options.address.c_str(), options.port,
        [](void* context, void* reply, http::page_taker take) {
            const std::string page = static_cast<scrape_snapshot*>(context)->page();
            take(reply, page.data(), page.size());
        },
        &snapshot);
    const std::string place = options.address.find(':') != std::string::npos
                                  ? '[' + options.address + ']'
                                  : options.address;
    if (port < 0)
        throw user_error("cannot listen on {}:{}: {}; choose another with --listen", place,
                         options.port, error_text(-port));
    warn(formatted("serving http://{}:{}/metrics", place, port));
}

void serve_until_interrupted(const serve_options& options) {
    signal_inbox interrupts(interrupting_signals());
    machine_watch watch(options.watch, exported_metrics());
    static scrape_snapshot& snapshot = *new scrape_snapshot;  // the server's threads never end
    for (bool is_listening = false; !interrupts.next();) {
        for (const event& each : watch.wait({interrupts.fd(), -1})) warn(each.text);
        {
            const std::lock_guard lock(snapshot.mutex);
            snapshot.gpus = watch.gpus();
            snapshot.past = watch.past();
            snapshot.origin = watch.origin();
        }
        // Listening starts once the readings have settled, so that the first scrape has every
        // metric. If the driver is slow to list the GPUs, listening starts without them.
        if ((watch.has_settled() || watch.gpus().empty()) && !std::exchange(is_listening, true))
            start_listening(options, snapshot);
    }
}

}  // namespace

void serve(const serve_options& options) {
    serve_until_interrupted(options);
    _exit(0);
}

}  // namespace gpumon
