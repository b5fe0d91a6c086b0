// A file that grows by whole lines only, even when the disk fills in mid-write.
#pragma once

#include <cstdint>
#include <string>

#include "recording/destination.hpp"

namespace gpumon {

class line_file {
public:
    // What becomes of lines that could not be written.
    enum class on_failure : std::uint8_t { drop, retry };

    // `name` names a file in the recording's folder, or is null for the main table. The first flush
    // creates the file and writes `header`.
    line_file(const destination& place, const char* name, std::string header, on_failure policy);

    void header_is_there() { written_ = std::exchange(header_, {}).size(); }

    // Append whole lines here.
    std::string& pending() { return pending_; }
    std::uint64_t size() const { return written_ + header_.size() + pending_.size(); }

    // Returns errno, or 0.
    int flush();

private:
    const destination& place_;
    const char* name_;
    std::string header_;  // until it is written
    on_failure policy_;
    unique_fd file_;
    std::string pending_;
    std::uint64_t written_ = 0;
};

}  // namespace gpumon
