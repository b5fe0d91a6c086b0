// Takes the whole terminal for a live view, and gives it back as it was.
#pragma once

#include <termios.h>

#include <optional>
#include <string>
#include <vector>

namespace gpumon {

class full_screen {
public:
    full_screen();
    full_screen(const full_screen&) = delete;
    full_screen& operator=(const full_screen&) = delete;
    ~full_screen();

    // Columns and lines.
    static std::pair<std::size_t, std::size_t> size();
    static void draw(const std::vector<std::string>& lines);

    // The descriptor to poll for keys. It is negative if there is no keyboard.
    int keyboard() const { return before_ ? 0 : -1; }
    // The keys pressed since the last call, or nothing if the terminal has gone.
    std::optional<std::string> keys() const;

private:
    std::optional<termios> before_;
};

}  // namespace gpumon
