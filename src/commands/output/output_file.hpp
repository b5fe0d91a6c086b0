// A file that a report is written to.
#pragma once

#include "base/os/fd.hpp"

namespace gpumon {

// An earlier file stays until the new one is whole. "-" is stdout. Every failure throws.
class output_file {
public:
    explicit output_file(const std::string& path);
    output_file(const output_file&) = delete;
    output_file& operator=(const output_file&) = delete;
    ~output_file();

    void write(std::string_view bytes);
    void commit();

private:
    std::string path_;
    std::string draft_;  // empty for a pipe or a device
    unique_fd file_;
};

// Whether both exist and are one file or folder.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace gpumon
