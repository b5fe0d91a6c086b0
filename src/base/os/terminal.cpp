#include "base/os/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "base/os/fd.hpp"

namespace gpumon {

full_screen::full_screen() {
    if (termios mode{}; tcgetattr(STDIN_FILENO, &mode) == 0) {
        before_ = mode;
        mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
        mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
    write_all(STDOUT_FILENO,
              "\x1b[?1049h\x1b[?25l\x1b[?7l");  // the other screen, no cursor, no wrapping
}

full_screen::~full_screen() {
    write_all(STDOUT_FILENO, "\x1b[?7h\x1b[?25h\x1b[?1049l");
    if (before_) tcsetattr(STDIN_FILENO, TCSANOW, &*before_);
}

std::pair<std::size_t, std::size_t> full_screen::size() {
    winsize window{};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    return {window.ws_col > 0 ? window.ws_col : 80, window.ws_row > 0 ? window.ws_row : 24};
}

void full_screen::draw(const std::vector<std::string>& lines) {
    std::string out = "\x1b[H";
    for (const std::string& line : lines)
        out += (&line == lines.data() ? "\x1b[2K" : "\r\n\x1b[2K") + line;
    write_all(STDOUT_FILENO, lines.size() < size().second ? out + "\r\n\x1b[J" : out);
}

std::optional<std::string> full_screen::keys() const {
    pollfd state = input_on(keyboard());
    if (poll(&state, 1, 0) <= 0) return "";
    std::array<char, 64> typed{};
    const ssize_t got = read(STDIN_FILENO, typed.data(), typed.size());
    if (got < 0 || (state.revents & POLLHUP) != 0) return std::nullopt;
    return std::string(typed.data(), static_cast<std::size_t>(got));
}

}  // namespace gpumon
