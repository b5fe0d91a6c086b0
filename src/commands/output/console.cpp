#include "commands/output/console.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/os/environment.hpp"
#include "base/text/escape.hpp"
#include "base/text/strings.hpp"
#include "job/signals.hpp"

namespace gpumon {

bool print(std::string_view text) { return write_all(STDOUT_FILENO, text); }

bool print_unless_interrupted(std::string_view text) {
    const signal_inbox inbox(interrupting_signals());
    while (!text.empty()) {
        std::array fds{pollfd{STDOUT_FILENO, POLLOUT, 0}, input_on(inbox.fd())};
        wait_for_input(fds, std::nullopt);
        const auto piece = text.substr(0, fds[0].revents != 0 ? PIPE_BUF : 0);
        errno = EINTR;
        if (piece.empty() ? fds[1].revents != 0 : !print(piece)) return false;
        text.remove_prefix(piece.size());
    }
    return true;
}

bool shows_sparklines() {
    const environment variables = environment::current();
    std::string locale;
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        if (locale.empty()) locale = lower_case(variables.get(name).value_or(""));
    }
    // Containers set no locale at all, and their terminals speak UTF-8.
    const bool is_utf8 = locale.empty() || locale.find("utf") != std::string::npos;
    return isatty(STDOUT_FILENO) == 1 && is_utf8 && variables.get("TERM") != "dumb";
}

void warn(std::string_view text) { warn(std::vector{std::string(text)}); }

void warn(const std::vector<std::string>& lines) {
    std::vector<std::string> pieces;  // a pipe that has room takes PIPE_BUF bytes at once
    for (const std::string& line : lines) {
        const std::string text = "gpu_monitor: " + for_terminal(line) + '\n';
        if (pieces.empty() || pieces.back().size() + text.size() > PIPE_BUF) pieces.emplace_back();
        pieces.back() += text;
    }
    for (const std::string& piece : pieces) {
        constexpr int timeout_ms = 100;
        pollfd room{STDERR_FILENO, POLLOUT, 0};
        if (poll(&room, 1, timeout_ms) != 1 || room.revents != POLLOUT) return;
        write_all(STDERR_FILENO, piece);
    }
}

}  // namespace gpumon
