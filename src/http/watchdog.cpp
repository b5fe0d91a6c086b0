#include "http/watchdog.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <thread>

#include "base/os/clock.hpp"
#include "base/os/procfs.hpp"

namespace gpumon::http {
namespace {

using namespace std::chrono_literals;

constexpr micros look_period = 100ms;
constexpr micros longest_request = 3s;
constexpr std::uint64_t max_request_bytes = 65536;

bool is_on_port(int fd, int port) {
    sockaddr_in6 own{};  // IPv4's has its port in the same place
    socklen_t size = sizeof own;
    return getsockname(fd, reinterpret_cast<sockaddr*>(&own), &size) == 0 &&
           (own.sin6_family == AF_INET || own.sin6_family == AF_INET6) &&
           ntohs(own.sin6_port) == port;
}

// Returns zero before Linux 4.1, where only the time limit applies. The field is read by its
// offset, because we may be built with older kernel headers.
std::uint64_t bytes_received(int fd) {
    constexpr int tcp_info_option = 11;
    std::array<std::uint64_t, 17> info{};  // struct tcp_info, up to tcpi_bytes_received
    socklen_t size = sizeof info;
    getsockopt(fd, IPPROTO_TCP, tcp_info_option, info.data(), &size);
    return info.back();
}

}  // namespace

void cut_off_bad_clients(int listener, int port) {
    for (std::map<ino_t, micros> first_seen;; std::this_thread::sleep_for(look_period)) {
        const micros now = monotonic_now();
        const auto before = std::exchange(first_seen, {});
        for (const int fd : procfs("/proc/self/fd").pids()) {  // named by numbers, like processes
            struct stat facts {};
            if (fd == listener || !is_on_port(fd, port) || fstat(fd, &facts) != 0) continue;
            const micros since = first_seen[facts.st_ino] =
                before.contains(facts.st_ino) ? before.at(facts.st_ino) : now;
            if (now - since > longest_request || bytes_received(fd) > max_request_bytes)
                shutdown(fd, SHUT_RDWR);
        }
    }
}

}  // namespace gpumon::http
