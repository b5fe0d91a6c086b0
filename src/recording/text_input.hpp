// A text file as bytes of UTF-8 with newlines, however an editor or Windows has saved it.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "base/os/fd.hpp"

namespace gpumon {

// Drops a byte order mark, and converts UTF-16 and lines that end in a bare CR.
class text_input {
public:
    // Throws if the file cannot be opened, or is compressed or a workbook.
    explicit text_input(std::string path);

    // Appends the next block. False at the end.
    bool read_into(std::string& out);

    const std::string& path() const { return path_; }
    // From 0 to 1; 0 for a pipe.
    double progress() const;

private:
    bool read_block(std::string& out);
    void recognise();

    std::string path_;
    unique_fd file_;
    std::uint64_t size_ = 0;
    std::uint64_t read_ = 0;
    std::string pending_;                     // read, and not yet converted
    std::optional<std::endian> utf16_order_;  // absent for UTF-8
    bool bare_cr_ = false;
};

}  // namespace gpumon
