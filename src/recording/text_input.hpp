// A text file as bytes of UTF-8 with newlines, however an editor or Windows has saved it.
#pragma once

#include <cstdint>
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
    enum class encoding : std::uint8_t { utf8, utf16_little, utf16_big };

    bool read_block(std::string& out);
    void recognise();
    void convert_utf16(std::string& out);

    std::string path_;
    unique_fd file_;
    std::uint64_t size_ = 0;
    std::uint64_t read_ = 0;
    std::string pending_;  // read, and not yet converted
    encoding encoding_ = encoding::utf8;
    bool bare_cr_ = false;
};

}  // namespace gpumon
